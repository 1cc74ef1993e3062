FROM python:3.12-slim
WORKDIR /repo
COPY slug.py .
COPY history.sh /tmp/history.sh
RUN bash /tmp/history.sh && rm /tmp/history.sh
