"""Files on their way from the machine that has them to a node."""

import hashlib
import os
import stat
from dataclasses import dataclass
from pathlib import Path

from benchvet.tasks.files import walk

Archive = list[tuple[str, int, bytes]]
"""Each file's relative path, its mode, and its content or a link's target."""


def _listing(path: Path) -> list[tuple[str, os.stat_result]]:
    return [("", path.stat()), *(walk(path) if path.is_dir() else ())]


def pack(path: Path) -> Archive:
    def content(file: Path, mode: int) -> bytes:
        return (
            os.fsencode(os.readlink(file)) if stat.S_ISLNK(mode) else file.read_bytes() if stat.S_ISREG(mode) else b""
        )

    return [(name, status.st_mode, content(path / name, status.st_mode)) for name, status in _listing(path)]


def unpack(archive: Archive, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    for name, mode, content in archive:
        path = target / name
        if stat.S_ISLNK(mode):
            path.symlink_to(os.fsdecode(content))
            continue
        path.mkdir(exist_ok=True) if stat.S_ISDIR(mode) else path.write_bytes(content)
        path.chmod(stat.S_IMODE(mode) | stat.S_IRWXU * stat.S_ISDIR(mode))


@dataclass(frozen=True)
class Loan:
    """A file that the options name, such as a base's tar. A node keeps it for later jobs."""

    path: Path
    version: str

    @classmethod
    def of(cls, path: Path) -> "Loan":
        dates = [(name, status.st_size, status.st_mtime_ns) for name, status in _listing(path)]
        return cls(path, hashlib.sha256(ascii((path, dates)).encode()).hexdigest()[:24])
