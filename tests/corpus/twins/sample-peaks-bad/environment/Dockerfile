FROM python:3.12-slim
WORKDIR /lab
COPY make_capture.py /tmp/
RUN python3 /tmp/make_capture.py && rm /tmp/make_capture.py
