FROM python:3.12-slim
WORKDIR /app
COPY workspace/ /app/
COPY last_run.json /var/cache/freight/last_run.json
