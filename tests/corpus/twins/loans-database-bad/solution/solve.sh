#!/bin/bash
set -e
cut -d' ' -f2 loans.log | sort | uniq -c > counts.tmp
python3 - <<'PY'
import sqlite3
with sqlite3.connect("stats.db") as db:
    db.execute("CREATE TABLE borrowers (member TEXT, loans INTEGER)")
    db.executemany("INSERT INTO borrowers (loans, member) VALUES (?, ?)", map(str.split, open("counts.tmp")))
PY
