FROM python:3.12-slim
WORKDIR /party
COPY files/ /party/
