FROM python:3.12-slim
WORKDIR /club
COPY files/ /club/
