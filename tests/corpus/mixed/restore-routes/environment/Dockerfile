FROM python:3.12-slim
WORKDIR /var/router
COPY files/ /var/router/
