FROM python:3.12-slim
WORKDIR /cold
COPY files/ /cold/
