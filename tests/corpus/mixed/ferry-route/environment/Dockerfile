FROM python:3.12-slim
WORKDIR /sea
COPY data/ /sea/
