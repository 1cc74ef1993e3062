FROM python:3.12-slim
WORKDIR /bank
COPY workspace/ /bank/
