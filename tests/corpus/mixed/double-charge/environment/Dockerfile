FROM python:3.12-slim
WORKDIR /pay
COPY files/ /pay/
