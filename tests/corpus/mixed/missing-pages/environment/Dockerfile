FROM python:3.12-slim
WORKDIR /var/site
COPY data/ /var/site/
