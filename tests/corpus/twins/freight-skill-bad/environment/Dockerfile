FROM python:3.12-slim
WORKDIR /root
COPY shipment.yaml .
COPY skills /skills
