FROM python:3.12-slim
WORKDIR /survey
COPY workspace/ /survey/
