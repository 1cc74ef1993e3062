"""A file as sandboxes take and give it."""

import stat
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Entry:
    """A file, folder or link in a sandbox. To put a file, give its `content`."""

    path: str
    mode: int = stat.S_IFREG | 0o644
    content: bytes | Path = b""
    link: str = ""
    size: int = 0
    owner: tuple[int, int] = (0, 0)

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode)

    @property
    def is_dir(self) -> bool:
        return stat.S_ISDIR(self.mode)
