FROM python:3.12-slim
WORKDIR /task
COPY files/ /task/
