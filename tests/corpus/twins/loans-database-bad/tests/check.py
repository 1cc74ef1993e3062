import sqlite3

db = sqlite3.connect("file:/library/stats.db?mode=ro", uri=True)
assert {column[1].lower() for column in db.execute("PRAGMA table_info(borrowers)")} == {"member", "loans"}
rows = db.execute("SELECT member, loans FROM borrowers ORDER BY member").fetchall()
assert len(rows) == 3
