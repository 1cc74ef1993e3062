FROM python:3.12-slim
WORKDIR /db
RUN python3 -c "import sqlite3; c = sqlite3.connect('hotel.db'); c.executescript(\"create table rooms(number integer, wing text, rate integer); insert into rooms values (101, 'sea', 120), (102, 'yard', 85), (201, 'sea', 140), (202, 'yard', 90);\")"
