FROM python:3.12-slim
WORKDIR /depot
COPY workspace/ /depot/
