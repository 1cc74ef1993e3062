FROM python:3.12-slim
WORKDIR /root
COPY data/ /root/
COPY skills /skills
