FROM python:3.12-slim
WORKDIR /etc/shelf
COPY workspace/ /etc/shelf/
