FROM python:3.12-slim
WORKDIR /usr/src/tools
