FROM python:3.12-slim
COPY defaults.json site.json /etc/svc/
WORKDIR /etc/svc
