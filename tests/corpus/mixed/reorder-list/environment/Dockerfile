FROM python:3.12-slim
WORKDIR /shop
COPY workspace/ /shop/
