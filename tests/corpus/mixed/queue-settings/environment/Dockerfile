FROM python:3.12-slim
WORKDIR /etc/queue
COPY data/ /etc/queue/
