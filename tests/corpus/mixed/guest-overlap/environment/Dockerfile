FROM python:3.12-slim
WORKDIR /app
COPY spring.txt /app/spring.txt
COPY autumn.txt /app/autumn.txt
