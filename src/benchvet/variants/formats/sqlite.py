"""SQLite databases: each table is a list of rows."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from benchvet.variants.model import Aspect, Document, Equivalent

_MAX_STEPS = 50_000_000


def _open(data: bytes) -> "closing[sqlite3.Connection]":
    database = sqlite3.connect(":memory:", isolation_level=None)
    # An in-memory database can't be in WAL mode, which these two bytes would select.
    database.deserialize(data[:18] + b"\1\1" + data[20:])
    database.execute("PRAGMA trusted_schema = OFF")
    database.set_progress_handler(lambda: 1, _MAX_STEPS)
    return closing(database)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def read(data: bytes) -> Document:
    tables = {}
    with _open(data) as database:
        names = database.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%'")
        for (name,) in names.fetchall():
            rows = database.execute(f"SELECT * FROM {_quoted(name)}")
            tables[name] = [dict(zip((column[0] for column in rows.description), row, strict=True)) for row in rows]

    def render(tree: dict[str, list[dict[str, Any]]]) -> bytes:
        with _open(data) as database:
            for name in (name for name in tables if tree[name] is not tables[name]):
                database.execute(f"DELETE FROM {_quoted(name)}")
                for row in tree[name]:
                    columns, marks = ", ".join(map(_quoted, row)), ", ".join("?" * len(row))
                    database.execute(f"INSERT INTO {_quoted(name)} ({columns}) VALUES ({marks})", list(row.values()))
            return database.serialize()

    return Document(tables, render)


def equivalents(data: bytes) -> Iterator[Equivalent]:
    with _open(data) as database:
        database.execute("CREATE TABLE benchvet_scratch (x)")
        database.execute("DROP TABLE benchvet_scratch")
        saved = database.serialize()
    yield Equivalent(Aspect.SAVING, "the same tables saved again", saved[:18] + data[18:20] + saved[20:])
