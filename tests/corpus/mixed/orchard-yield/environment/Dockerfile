FROM python:3.12-slim
WORKDIR /srv/farm
COPY workspace/ /srv/farm/
