FROM python:3.12-slim
WORKDIR /work-area
COPY data/ /work-area/
