FROM python:3.12-slim
WORKDIR /root
COPY files/ /root/
COPY skills /skills
