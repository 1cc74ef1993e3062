FROM python:3.12-slim
WORKDIR /home/raffle
COPY tickets.txt .
