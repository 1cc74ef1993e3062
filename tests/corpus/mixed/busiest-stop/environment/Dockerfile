FROM python:3.12-slim
WORKDIR /transit
COPY data/ /transit/
