FROM python:3.12-slim
WORKDIR /home/quiz
COPY files/ /home/quiz/
