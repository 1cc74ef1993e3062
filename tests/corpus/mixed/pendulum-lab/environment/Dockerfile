FROM python:3.12-slim
WORKDIR /app
COPY trials.txt /app/trials.txt
