"""One worker's temporary space, and the sweeping of what a killed worker has left."""

import subprocess
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from benchvet.cache import cache_dir
from benchvet.sandbox.linux import kernel
from benchvet.sandbox.native import cgroups
from benchvet.sandbox.native.network import ETC_FILES


class Scratch:
    def __init__(self, disk: Path) -> None:
        self.disk = disk
        self.cgroup = f"benchvet-{disk.name}"
        # A private tmpfs: the runtime's files hold the variables of a sandbox, which must not reach the disk.
        self.memory = disk / "memory"
        self.runtime_root = self.memory / "runtime"
        self.top_layer = disk / "top"
        """Lies over every image, so that what the sandbox itself needs shows in no diff."""
        self.memory.mkdir()
        kernel.mount("tmpfs", self.memory, "tmpfs", kernel.MS_NOSUID | kernel.MS_NODEV, "mode=700")
        for folder in ("", "etc", "dev", "proc", "sys"):
            (self.top_layer / folder).mkdir(0o755)
        for name, text in ETC_FILES.items():
            (self.top_layer / "etc" / name).touch(0o644)
            (self.top_layer / "etc" / name).write_text(text)


@contextmanager
def open_scratch() -> Iterator[Scratch]:
    """Processes, mounts and networks end with the worker's namespaces. Only folders and cgroups outlast it."""
    parent = cache_dir() / "scratch"
    parent.mkdir(0o700, exist_ok=True)
    disk = parent / uuid.uuid4().hex[:12]
    owned = FileLock(disk / "lock")
    with FileLock(cache_dir() / "scratch.lock"):
        for other in parent.iterdir():
            with suppress(Timeout), FileLock(other / "lock", blocking=False):
                _sweep(other)
        disk.mkdir(0o700)
        owned.acquire()
    scratch = Scratch(disk)
    try:
        yield scratch
    finally:
        kernel.unmount(scratch.memory)
        with FileLock(cache_dir() / "scratch.lock"):
            _sweep(disk)
            owned.release()


def _sweep(disk: Path) -> None:
    for parent in map(Path, cgroups.folders(f"/benchvet-{disk.name}") if cgroups.controllers() else ()):
        cgroups.remove([*parent.glob("*/"), parent])
    subprocess.run(["rm", "-rf", "--one-file-system", disk], check=False, stderr=subprocess.DEVNULL)
