FROM python:3.12-slim
WORKDIR /data
COPY data/ /data/
