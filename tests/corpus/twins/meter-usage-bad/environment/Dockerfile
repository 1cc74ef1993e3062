FROM python:3.12-slim
COPY readings.csv /data/
RUN mkdir /data/out
WORKDIR /data
