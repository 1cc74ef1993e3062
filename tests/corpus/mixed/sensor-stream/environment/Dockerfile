FROM python:3.12-slim
WORKDIR /stream
COPY workspace/ /stream/
