FROM python:3.12-slim
WORKDIR /hr
COPY files/ /hr/
