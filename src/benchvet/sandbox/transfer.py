"""Move files into a sandbox, and from one to another."""

import os
import posixpath
import stat
import tempfile
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from benchvet.cache import cache_dir
from benchvet.sandbox.protocol import Entry, Place, Sandbox
from benchvet.tasks.files import repaired_script, walk
from benchvet.tasks.ignoring import included

_PIECE = 4 << 20


def folder_entries(source: Path, target: str) -> Iterator[Entry]:
    return _entries(source, target, walk(source), "")


def program_entries(source: Path, target: str, program: str) -> Iterator[Entry]:
    """Of a task's tests or solution."""
    return _entries(source, target, included(source), program)


def _entries(source: Path, target: str, listing: Iterable[tuple[str, os.stat_result]], program: str) -> Iterator[Entry]:
    """Readable by every user, since a checkout's umask must not decide a reward."""
    yield Entry(target, stat.S_IFDIR | 0o755)
    for relative, status in listing:
        path, destination = source / relative, f"{target.rstrip('/')}/{relative}"
        if stat.S_ISDIR(status.st_mode):
            yield Entry(destination, stat.S_IFDIR | 0o755)
        elif stat.S_ISLNK(status.st_mode):
            yield Entry(destination, stat.S_IFLNK, link=os.readlink(path))
        else:
            mode = 0o755 if status.st_mode & 0o100 or relative == program else 0o644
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


async def tree(place: Place, source: str) -> list[Entry]:
    """What a path leads to, and then the files, folders and links under it."""
    if not (top := await place.stat(source)):
        return []
    listing = [top, *(await place.walk(top.path) if top.is_dir else [])]
    return [entry for entry in listing if entry.is_file or entry.is_dir or entry.link]


async def with_content(place: Place, entry: Entry) -> Entry:
    return replace(entry, content=await place.get(entry.path, entry.size) or b"") if entry.is_file else entry


async def copied(place: Place, source: str, target: str) -> list[Entry]:
    """A small file or folder of a sandbox, as entries to put at another path or in another sandbox."""
    listing = await tree(place, source)
    return [
        replace(await with_content(place, entry), path=target + entry.path.removeprefix(listing[0].path))
        for entry in listing
    ]


async def pieces(place: Place, entry: Entry) -> AsyncIterator[bytes]:
    for offset in range(0, entry.size, _PIECE):
        yield await place.read(entry.path, offset, min(_PIECE, entry.size - offset))


async def stream(source: Place, target: Place, entries: Iterable[tuple[Entry, str]]) -> None:
    """Copy each entry to the path beside it, with little of them in memory at a time."""
    batch, size = list[Entry](), 0
    for entry, path in entries:
        if entry.size <= _PIECE or not entry.is_file:
            batch.append(replace(await with_content(source, entry), path=path))
            size += entry.size
        else:
            with tempfile.NamedTemporaryFile(dir=cache_dir()) as spool:
                async for piece in pieces(source, entry):
                    spool.write(piece)
                spool.flush()
                await target.put([*batch, replace(entry, path=path, content=Path(spool.name))])
            batch, size = [], 0
        if size > _PIECE:
            await target.put(batch)
            batch, size = [], 0
    await target.put(batch)
