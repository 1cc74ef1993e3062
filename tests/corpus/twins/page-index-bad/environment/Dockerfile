FROM python:3.12-slim
COPY pages.txt /site/
