FROM python:3.12-slim
WORKDIR /books
COPY data/ /books/
