"""Read and write an untrusted file tree from outside it. No link in it can lead to a file of the host."""

import errno
import os
import posixpath
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from benchvet.sandbox.linux.entry import Entry
from benchvet.sandbox.linux.kernel import fd_path, open_in_root

_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG)
_CUT = b"\n[... cut by benchvet ...]\n"


@contextmanager
def _unless_absent() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _ABSENT:
            raise


def _entry(path: str, status: os.stat_result, link: str = "") -> Entry:
    return Entry(path, status.st_mode, link=link, size=status.st_size, owner=(status.st_uid, status.st_gid))


def _child(folder: int, name: str, path: str) -> Entry:
    status = os.lstat(name, dir_fd=folder)
    return _entry(path, status, os.readlink(name, dir_fd=folder) if stat.S_ISLNK(status.st_mode) else "")


class RootFs:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._fd = os.open(path, os.O_PATH | os.O_DIRECTORY)

    def close(self) -> None:
        os.close(self._fd)

    @contextmanager
    def opened(self, path: str, flags: int = os.O_PATH, *, follow: bool = True) -> Iterator[int]:
        fd = open_in_root(self._fd, path, flags, follow=follow)
        try:
            yield fd
        finally:
            os.close(fd)

    @contextmanager
    def _parent(self, path: str) -> Iterator[tuple[int, str]]:
        parent, name = posixpath.split(posixpath.normpath(posixpath.join("/", path)))
        with self.opened(parent, os.O_PATH | os.O_DIRECTORY) as fd:
            yield fd, name or "."

    def stat(self, path: str) -> Entry | None:
        with _unless_absent(), self.opened(path) as fd:
            real = os.readlink(fd_path(fd)).removeprefix(os.readlink(fd_path(self._fd)).rstrip("/"))
            return _entry(real or "/", os.fstat(fd))
        return None

    def lstat(self, path: str) -> Entry | None:
        with _unless_absent(), self._parent(path) as (folder, name):
            return _child(folder, name, path)
        return None

    def _read(self, path: str, reader: Callable[[BinaryIO, int], bytes]) -> bytes | None:
        with _unless_absent(), self.opened(path) as fd:
            status = os.fstat(fd)
            # Opening a device or a pipe could block, or reach the host's hardware.
            if stat.S_ISREG(status.st_mode):
                with open(fd_path(fd), "rb") as file:
                    return reader(file, status.st_size)
        return None

    def read(self, path: str, limit: int) -> bytes | None:
        def ends(file: BinaryIO, size: int) -> bytes:
            if size <= limit:
                return file.read(size)
            start = file.read(limit // 2)
            file.seek(size - limit // 2)
            return start + _CUT + file.read(limit // 2)

        return self._read(path, ends)

    def read_piece(self, path: str, offset: int, size: int) -> bytes:
        return self._read(path, lambda file, _: os.pread(file.fileno(), size, offset)) or b""

    def children(self, folder: str) -> list[Entry]:
        found = []
        with _unless_absent(), self.opened(folder, os.O_RDONLY | os.O_DIRECTORY, follow=False) as fd:
            for name in sorted(os.listdir(fd)):
                with suppress(FileNotFoundError):
                    found.append(_child(fd, name, posixpath.join(folder, name)))
        return found

    def walk(self, folder: str, is_skipped: Callable[[str], object] = lambda _: False) -> Iterator[Entry]:
        pending = [start.path] if (start := self.stat(folder)) else []
        while pending:
            for entry in self.children(pending.pop()):
                yield entry
                if entry.is_dir and not is_skipped(entry.path):
                    pending.append(entry.path)

    def remove(self, path: str) -> None:
        with _unless_absent(), self._parent(path) as (folder, name):
            try:
                os.unlink(name, dir_fd=folder)
            except IsADirectoryError:
                shutil.rmtree(name, dir_fd=folder)

    def make_dir(self, path: str, mode: int = 0o755) -> None:
        if (existing := self.stat(path)) and existing.is_dir:
            return
        self._clear(path)
        with self._parent(path) as (folder, name):
            os.mkdir(name, mode, dir_fd=folder)

    def _clear(self, path: str) -> None:
        self.make_dir(posixpath.dirname(path.rstrip("/")) or "/")
        self.remove(path)

    def create(self, path: str, mode: int, owner: tuple[int, int]) -> int:
        self._clear(path)
        with self._parent(path) as (folder, name):
            fd = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND, mode, dir_fd=folder)
        os.fchown(fd, *owner)
        os.fchmod(fd, mode)
        return fd

    def write(self, entry: Entry) -> None:
        mode = stat.S_IMODE(entry.mode)
        if entry.is_dir:
            self.make_dir(entry.path, mode)
            with self.opened(entry.path, os.O_RDONLY | os.O_DIRECTORY) as fd:
                os.fchmod(fd, stat.S_IMODE(os.fstat(fd).st_mode) | mode)
        elif entry.link:
            self._clear(entry.path)
            with self._parent(entry.path) as (folder, name):
                os.symlink(entry.link, name, dir_fd=folder)
        else:
            with open(self.create(entry.path, mode, entry.owner), "wb") as file:
                if isinstance(entry.content, bytes):
                    file.write(entry.content)
                else:
                    with entry.content.open("rb") as source:
                        shutil.copyfileobj(source, file)

    def chown(self, path: str, owner: tuple[int, int]) -> None:
        with _unless_absent(), self._parent(path) as (folder, name):
            os.chown(name, *owner, dir_fd=folder, follow_symlinks=False)
