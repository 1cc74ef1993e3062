FROM python:3.12-slim
WORKDIR /ops
COPY workspace/ /ops/
