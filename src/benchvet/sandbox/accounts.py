"""The accounts of an image."""

from dataclasses import dataclass
from functools import lru_cache

from benchvet.errors import TaskError
from benchvet.sandbox.protocol import Place

MAX_TABLE_BYTES = 1 << 20


@dataclass(frozen=True)
class Account:
    uid: int
    gid: int
    home: str
    groups: tuple[int, ...] = ()


async def read_table(place: Place, path: str) -> list[list[str]]:
    return _rows(await place.get(path, MAX_TABLE_BYTES) or b"")


@lru_cache(16)
def _rows(table: bytes) -> list[list[str]]:
    rows = (line.split(":") for line in table.decode(errors="replace").splitlines())
    return [row for row in rows if len(row) >= 4 and row[2].isdecimal()]


async def find_account(place: Place, user: str) -> Account:
    """Resolve `name`, `uid`, `name:group` or `uid:gid` as Docker does."""
    name, _, group = user.partition(":")
    name = name or "0"
    users = [row for row in await read_table(place, "/etc/passwd") if len(row) >= 6 and row[3].isdecimal()]
    groups = await read_table(place, "/etc/group")
    if row := next((row for row in users if name in (row[0], row[2])), None):
        name, uid, gid, home = row[0], int(row[2]), int(row[3]), row[5]
    elif name.isdecimal() or name == "root":
        uid, gid, home = 0 if name == "root" else int(name), 0, "/"
    else:
        raise TaskError(f"the image has no user {name!r}")
    if not group:
        return Account(uid, gid, home, tuple(int(row[2]) for row in groups if name in row[3].split(",")))
    number = next((row[2] for row in groups if row[0] == group), group)
    if not number.isdecimal():
        raise TaskError(f"the image has no group {group!r}")
    return Account(uid, int(number), home)
