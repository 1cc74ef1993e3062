FROM python:3.12-slim
WORKDIR /office
COPY timesheet.csv .
