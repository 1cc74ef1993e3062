FROM python:3.12-slim
WORKDIR /ci
COPY runs.csv .
