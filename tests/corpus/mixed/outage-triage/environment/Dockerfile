FROM python:3.12-slim
WORKDIR /incident
COPY workspace/ /incident/
