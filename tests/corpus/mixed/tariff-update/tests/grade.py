import sqlite3

rows = sqlite3.connect("/db/hotel.db").execute("select number, wing, rate from rooms order by number").fetchall()
assert rows == [(101, "sea", 135), (102, "yard", 85), (201, "sea", 155), (202, "yard", 90)], rows
