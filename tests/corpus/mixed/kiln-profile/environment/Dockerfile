FROM python:3.12-slim
WORKDIR /workspace
COPY data/ /workspace/
