"""Turn a task's folder into entries for a sandbox."""

import math
import os
import posixpath
import stat
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from benchvet.errors import TaskError
from benchvet.sandbox.protocol import Entry, Place, Sandbox
from benchvet.tasks.files import repaired_script, walk


def folder_entries(source: Path, target: str, executable: Collection[str] = ()) -> Iterator[Entry]:
    """Readable by every user, since a checkout's umask must not decide a reward."""
    yield Entry(target, stat.S_IFDIR | 0o755)
    for relative, status in walk(source):
        path, destination = source / relative, f"{target.rstrip('/')}/{relative}"
        if stat.S_ISDIR(status.st_mode):
            yield Entry(destination, stat.S_IFDIR | 0o755)
        elif stat.S_ISLNK(status.st_mode):
            yield Entry(destination, stat.S_IFLNK, link=os.readlink(path))
        else:
            mode = 0o755 if status.st_mode & 0o100 or relative in executable else 0o644
            yield Entry(destination, stat.S_IFREG | mode, repaired_script(path) or path)


async def put_as(sandbox: Sandbox, entries: Sequence[Entry], owner: tuple[int, int]) -> None:
    """The owner also gets the folders that have to be made, or it could not write beside these files."""
    owned = {entry.path for entry in entries}
    for path in list(owned) if owner != (0, 0) else ():
        while (path := posixpath.dirname(path)) not in owned and not await sandbox.stat(path):
            owned.add(path)
    await sandbox.put(entries)
    if owner != (0, 0):
        await sandbox.chown(owned, owner)


async def copied(place: Place, source: str, target: str, limit: float = math.inf) -> list[Entry]:
    """A file or folder of a sandbox, as entries to put at another path or in another sandbox."""
    if not (top := await place.stat(source)):
        return []
    entries = []
    listing = [top, *(await place.walk(top.path) if top.is_dir else [])]
    if sum(entry.size for entry in listing) > limit:
        raise TaskError(f"{source} is over the limit of {limit / (1 << 20):.0f} MiB")
    for entry in listing:
        if entry.is_file or entry.is_dir or entry.link:
            content = await place.get(entry.path, entry.size) or b"" if entry.is_file else b""
            entries.append(replace(entry, path=target + entry.path.removeprefix(top.path), content=content))
    return entries
