FROM python:3.12-slim
WORKDIR /workspace
COPY sales.csv totals_ref.json data/
