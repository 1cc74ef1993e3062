FROM python:3.12-slim
WORKDIR /app
COPY links.txt /app/links.txt
