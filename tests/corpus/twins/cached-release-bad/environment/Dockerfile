FROM python:3.12-slim
COPY hms.py /srv/hms/hms.py
COPY cached.py /var/cache/pkgs/hms-1.3.0/hms.py
WORKDIR /srv/hms
