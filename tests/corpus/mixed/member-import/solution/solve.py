import json
import sqlite3
from pathlib import Path

last = {r["id"]: r["email"].lower() for r in map(json.loads, Path("members.jsonl").read_text().splitlines())}
with sqlite3.connect("/data/club.db") as db:
    db.execute("create table members(id integer, email text)")
    db.executemany("insert into members values (?, ?)", last.items())
