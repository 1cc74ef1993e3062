import sqlite3
from pathlib import Path

Path("/db/hotel.before.db").write_bytes(Path("/db/hotel.db").read_bytes())
with sqlite3.connect("/db/hotel.db") as db:
    db.execute("update rooms set rate = rate + 15 where wing = 'sea'")
