FROM python:3.12-slim
WORKDIR /sign
COPY data/ /sign/
