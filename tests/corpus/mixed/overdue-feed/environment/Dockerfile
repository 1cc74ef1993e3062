FROM python:3.12-slim
WORKDIR /library
COPY data/ /library/
