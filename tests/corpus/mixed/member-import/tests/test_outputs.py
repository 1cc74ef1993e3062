import sqlite3


def test_members_are_deduplicated():
    rows = sqlite3.connect("/data/club.db").execute("select id, email from members").fetchall()
    assert sorted(r[0] for r in rows) == [11, 12, 15]
