"""Turn a task's folder into entries for a sandbox."""

import os
import stat
from collections.abc import Collection, Iterator
from pathlib import Path

from benchvet.sandbox.protocol import Entry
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
