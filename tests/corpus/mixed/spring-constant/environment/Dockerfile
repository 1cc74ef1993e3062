FROM python:3.12-slim
WORKDIR /lab
COPY files/ /lab/
