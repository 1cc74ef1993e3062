"""Learn from the kernel which files are opened, by any program."""

import ctypes
import os
import posixpath
import struct
from collections.abc import Iterable
from contextlib import suppress

from benchvet.sandbox.linux.kernel import fd_path
from benchvet.sandbox.linux.rootfs import RootFs

_IN_OPEN, _IN_OVERFLOW, _IN_IS_FOLDER = 0x20, 0x4000, 0x40000000
_EVENT = struct.Struct("iIII")
_libc = ctypes.CDLL(None, use_errno=True)


class OpenWatch:
    def __init__(self, root: RootFs, folders: Iterable[str]) -> None:
        self._fd = _libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        self._folders: dict[int, str] = {}
        for folder in folders:
            with suppress(OSError), root.opened(folder, os.O_PATH | os.O_DIRECTORY) as fd:
                self._folders.setdefault(_libc.inotify_add_watch(self._fd, fd_path(fd).encode(), _IN_OPEN), folder)

    def close(self) -> None:
        if self._fd >= 0:
            os.close(self._fd)
        self._fd = -1

    def opened(self) -> list[str] | None:
        """None if some were missed, since the kernel's watches or its queue ran out."""
        if self._fd < 0 or -1 in self._folders:
            return None
        paths = set()
        with suppress(BlockingIOError):
            while events := os.read(self._fd, 1 << 16):
                at = 0
                while at < len(events):
                    watch, mask, _, size = _EVENT.unpack_from(events, at)
                    at += _EVENT.size + size
                    if mask & _IN_OVERFLOW:
                        return None
                    if size and not mask & _IN_IS_FOLDER:
                        name = os.fsdecode(events[at - size : at].rstrip(b"\0"))
                        paths.add(posixpath.join(self._folders[watch], name))
        return sorted(paths)
