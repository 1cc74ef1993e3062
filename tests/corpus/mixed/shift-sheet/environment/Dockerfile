FROM python:3.12-slim
WORKDIR /app
COPY shifts.csv /app/shifts.csv
