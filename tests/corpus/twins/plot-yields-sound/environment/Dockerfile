FROM python:3.12-slim
WORKDIR /research
COPY plots.csv trial/
