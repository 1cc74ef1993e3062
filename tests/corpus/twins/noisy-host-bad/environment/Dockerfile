FROM python:3.12-slim
COPY fleet.txt /var/log/fleet.log
