"""A database's tables and rows, and what a call changed in them."""

import re
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from benchvet.gyms.format.sql import allowed_values

if TYPE_CHECKING:
    from benchvet.gyms.server.connection import Database

Row = dict[str, Any]
Rows = Mapping[str, list[Row]]
INSERT, DELETE = "(insert)", "(delete)"
# Some servers cut a query with no limit at 100 rows.
_MOST_ROWS = 1_000_000
_BOOKKEEPING = re.compile(r"(?i)(?:^|_)(?:audit|request|access|api|error|call)s?_?(?:logs?|trail)?$|^logs?$|^sqlite_")


class Effect(NamedTuple):
    table: str
    part: str
    """A column that was updated, or `INSERT` or `DELETE`."""


@dataclass(frozen=True)
class Table:
    definition: str
    types: dict[str, str] = field(default_factory=dict)
    key: tuple[str, ...] = ()

    @classmethod
    def of(cls, name: str, definition: str) -> "Table":
        with suppress(sqlite3.Error, sqlite3.Warning), closing(sqlite3.connect(":memory:")) as scratch:
            if re.match(r"(?is)create table[^(]*\(", definition) and not re.search(r"(?i)\bselect\b", definition):
                scratch.execute(definition)
                columns = scratch.execute(
                    "SELECT lower(name), upper(type), pk FROM pragma_table_info(?)", [name]
                ).fetchall()
                return cls(
                    definition, {n: kind for n, kind, _ in columns}, tuple(n for n, _, is_key in columns if is_key)
                )
        return cls(definition)

    @cached_property
    def allowed(self) -> dict[str, set[Any]]:
        return allowed_values(self.definition)


async def read_tables(database: "Database") -> dict[str, Table]:
    rows = await database.query(f"SELECT name, sql FROM sqlite_master WHERE type = 'table' LIMIT {_MOST_ROWS}")
    return {
        row["name"].lower(): Table.of(row["name"], row["sql"]) for row in rows if not row["name"].startswith("sqlite_")
    }


async def read_rows(database: "Database", tables: Mapping[str, Table]) -> Rows:
    found = {}
    for name in tables:
        quoted = name.replace('"', '""')
        rows = await database.query(f'SELECT * FROM "{quoted}" LIMIT {_MOST_ROWS}')
        found[name] = [{column.lower(): value for column, value in row.items()} for row in rows]
    return found


def differences(before: Rows, after: Rows, tables: Mapping[str, Table]) -> Iterator[tuple[Effect, Row]]:
    """Each effect with the values that it wrote. A server's log of its own calls is left out."""
    for name, table in tables.items():
        if before[name] == after[name] or _BOOKKEEPING.search(name):
            continue
        old, new = (
            {repr([row.get(c) for c in table.key or row]): row for row in rows[name]} for rows in (before, after)
        )
        yield from ((Effect(name, DELETE), {}) for _ in old.keys() - new.keys())
        for key, row in new.items():
            if key not in old:
                yield Effect(name, INSERT), row
            else:
                yield from ((Effect(name, c), {c: value}) for c, value in row.items() if value != old[key].get(c))
