"""What trials need from any sandbox. Nothing here exposes a path of the host to them."""

import socket
import stat
from collections.abc import AsyncGenerator, Callable, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

from benchvet.tasks.config import Healthcheck

Architecture = Literal["x64", "arm64"]


class SandboxError(Exception):
    """The sandbox failed, and no task is to blame."""


class ImageError(Exception):
    """An image could not be pulled or built. `log` is the builder's output."""

    def __init__(self, stage: Literal["pull", "build", "timeout"], log: str) -> None:
        super().__init__(stage, log)
        self.stage = stage
        self.log = log


@dataclass(frozen=True)
class Recipe:
    """How to get a task's image: build `dockerfile` in `context`, or else use `prebuilt`."""

    context: Path
    dockerfile: str | None
    prebuilt: str | None
    replacements: tuple[tuple[str, str], ...]
    """Each image that is swapped, with the image or root file system tar that takes its place."""
    timeout: float


@dataclass(frozen=True)
class Image:
    """A file system that sandboxes start from. A snapshot is an image too, so starting one is a fork."""

    id: str
    layers: tuple[str, ...]
    """Meaningful only to the backend that made the image."""
    env: Mapping[str, str]
    workdir: str
    user: str
    entrypoint: tuple[str, ...]
    healthcheck: Healthcheck | None


@dataclass(frozen=True)
class Setup:
    env: Mapping[str, str] = field(default_factory=dict)
    network: bool = True
    cpus: float | None = None
    memory_mb: int | None = None
    storage_mb: int | None = None
    visible_cpus: int | None = None
    """How many processors the machine seems to have."""
    anchored: tuple[str, ...] = ()
    """Folders that no process in the sandbox can remove or rename."""


@dataclass(frozen=True)
class Command:
    script: str
    log: str
    """The file in the sandbox that takes both output streams, so background processes can outlive us."""
    user: str = ""
    cwd: str = "/"
    env: Mapping[str, str] = field(default_factory=dict)
    timeout: float | None = None
    stdio: socket.socket | None = None
    """Becomes its input and output, which leaves only the errors to the log."""


@dataclass(frozen=True)
class Exit:
    code: int
    timed_out: bool = False
    out_of_memory: bool = False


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


@dataclass(frozen=True)
class Change:
    kind: Literal["added", "modified", "deleted"]
    entry: Entry


class Place(Protocol):
    """Somewhere to keep files and run commands. Links resolve inside it, as its processes see them."""

    async def exec(self, command: Command) -> Exit:
        """On a time-out, stop the command and every process that it started. If cancelled, only the command."""

    async def put(self, entries: Iterable[Entry]) -> None:
        """Replace what is at each path. Folders merge, and missing parents are made."""

    async def get(self, path: str, limit: int) -> bytes | None:
        """A regular file, or None. Of one over the limit, the start and the end."""

    async def stat(self, path: str) -> Entry | None:
        """What a path leads to, under its real path."""

    async def walk(self, folder: str) -> list[Entry]:
        """Everything under a folder. Links are listed and not followed."""

    async def remove(self, paths: Iterable[str]) -> None: ...


class Sandbox(Place, Protocol):
    """Its files can be read and changed as soon as it is open. Commands need `start` first."""

    async def start(self, setup: Setup) -> list[str]:
        """Run the entrypoint. Returns the limits that could not be enforced."""

    async def set_network(self, enabled: bool) -> None: ...

    async def tunnel(self, host: str, port: int) -> int:
        """A port on the sandbox's loopback that leads to an address as the host sees it."""

    def processes(self) -> frozenset[int]:
        """Numbers for the processes that are running, apart from the first."""

    async def settle(self) -> None:
        """Let background processes finish starting."""

    async def chown(self, paths: Iterable[str], owner: tuple[int, int]) -> None: ...

    async def diff(self) -> list[Change]:
        """What differs from the image that it was opened on."""

    async def restore(self, paths: Iterable[str]) -> None:
        """Undo the changes to these files."""

    async def snapshot(self, keep: Callable[[str], bool] | None = None) -> Image:
        """The files as they are now, or with only the changes to the paths that `keep` accepts."""

    def shielded(self, private: Sequence[str]) -> AbstractAsyncContextManager[Place]:
        """The same files, network and processes, with some anchored folders out of those processes' reach.

        The private folders start as they are in the image.
        """


class Backend(Protocol):
    architecture: Architecture

    async def image(self, recipe: Recipe) -> Image: ...

    async def lend(self, image: Image, tree: Path) -> Image:
        """The image with a bundle of programs, which no sandbox can change for another."""

    def open(self, image: Image) -> AbstractAsyncContextManager[Sandbox]: ...

    async def discard(self, snapshot: Image) -> None: ...


Work = Callable[[Backend], AsyncGenerator[Any, None]]
"""What a job does with a backend. It may run in another process, which sends back what it yields."""
