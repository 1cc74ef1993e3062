"""What trials need from any sandbox. Nothing here exposes a path of the host to them."""

import socket
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Protocol, Self

from benchvet.records import Record
from benchvet.sandbox.linux.entry import Entry as Entry
from benchvet.tasks.compose import Compose
from benchvet.tasks.config import Healthcheck

Architecture = Literal["x64", "arm64"]
IDLE = ("sh", "-c", "sleep infinity")
"""What Harbor runs in place of an image's own command."""
_DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def architecture_of(name: str) -> Architecture:
    return "arm64" if name in ("aarch64", "arm64") else "x64"


class SandboxError(Exception):
    """The sandbox failed, and no task is to blame."""


class SandboxEnded(SandboxError):
    """Its first process has ended, which what ran in it may have caused. Its files are still there."""


class ImageError(Exception):
    """An image could not be pulled or built. `log` is the builder's output."""

    def __init__(self, stage: Literal["pull", "build", "timeout", "install"], log: str) -> None:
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
    services: tuple[tuple[str, "Recipe"], ...] = ()
    verifiers: tuple[tuple[str, "Recipe"], ...] = ()
    """By the name of the step, which is empty in a task with none."""
    needs_docker: bool = False

    @property
    def every_replacement(self) -> dict[str, str]:
        others = [recipe for _, recipe in (*self.services, *self.verifiers)]
        return {old: new for recipe in (self, *others) for old, new in recipe.replacements}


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
    sandbox: str = "native"
    architecture: Architecture = "x64"
    is_emulated: bool = False
    command: tuple[str, ...] = IDLE
    gpus: int = 0
    compose: Compose | None = None
    services: Mapping[str, "Image"] = field(default_factory=dict)
    verifiers: Mapping[str, "Image"] = field(default_factory=dict)
    """Where a separate verifier runs, by the name of the step."""

    @classmethod
    def configured(cls, image_id: str, layers: tuple[str, ...], config: Mapping[str, Any], **more: Any) -> Self:
        """From an image's configuration, as Docker writes it."""
        return cls(
            id=image_id,
            layers=layers,
            env={"PATH": _DEFAULT_PATH} | dict(item.partition("=")[::2] for item in config.get("Env") or []),
            workdir=config.get("WorkingDir") or "/",
            user=config.get("User") or "",
            entrypoint=tuple(config.get("Entrypoint") or ()),
            healthcheck=Healthcheck.from_docker(config.get("Healthcheck") or {}),
            **more,
        )

    @property
    def starts_something(self) -> bool:
        return bool(self.entrypoint) or self.command != IDLE


@dataclass(frozen=True)
class Caching:
    rebuild: bool = False
    limit: int | None = None
    """Bytes of images. None leaves it to the backend."""


class StoredImage(Record):
    id: str
    sandbox: str
    name: str
    """What it was pulled, imported or built from."""
    bytes: int
    """Apart from those of a base that is listed too."""
    last_used: datetime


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
    leaves_services: bool = False
    """Whether what it has detached outlives its time limit."""


@dataclass(frozen=True)
class Exit:
    code: int
    timed_out: bool = False
    out_of_memory: bool = False


@dataclass(frozen=True)
class Change:
    kind: Literal["added", "modified", "deleted"]
    entry: Entry

    @classmethod
    def between(cls, previous: Entry | None, entry: Entry) -> Self | None:
        """For a path that has been written to. A folder changes only by its mode or owner."""
        if entry.is_dir and previous and replace(previous, size=entry.size) == entry:
            return None
        return cls("modified" if previous else "added", entry) if entry.is_dir or entry.is_file or entry.link else None


class Place(Protocol):
    """Somewhere to keep files and run commands. Links resolve inside it, as its processes see them."""

    async def exec(self, command: Command) -> Exit:
        """On a time-out, stop the command and every process that it started. If cancelled, only the command."""

    async def put(self, entries: Iterable[Entry]) -> None:
        """Replace what is at each path. Folders merge, and missing parents are made."""

    async def get(self, path: str, limit: int) -> bytes | None:
        """A regular file, or None. Of one over the limit, the start and the end."""

    async def read(self, path: str, offset: int, size: int) -> bytes:
        """A piece of a regular file. It is empty past the end."""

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

    async def processes(self) -> frozenset[int]:
        """Numbers for the processes that are running, apart from the first."""

    async def has_only_files(self) -> bool:
        """Whether it is known to hold nothing in shared memory, which a snapshot would lose."""

    async def room(self) -> tuple[int, int]:
        """The free and the total bytes of the disk that it writes to."""

    async def written(self) -> int:
        """The bytes that it takes there."""

    async def settle(self) -> None:
        """Let background processes finish starting."""

    async def service(self, name: str) -> Place:
        """Another of the task's Compose services."""

    async def chown(self, paths: Iterable[str], owner: tuple[int, int]) -> None: ...

    async def watch(self, folders: Iterable[str]) -> None:
        """Begin to note which files directly in these folders are opened or run."""

    async def opened(self) -> list[str] | None:
        """Those files, or None if some were missed."""

    async def diff(self) -> list[Change]:
        """What differs from the image that it was opened on."""

    def original(self) -> AbstractAsyncContextManager[Place]:
        """The files of that image, to read."""

    async def restore(self, paths: Iterable[str]) -> None:
        """Undo the changes to these files."""

    async def snapshot(self, keep: Callable[[str], bool] | None = None) -> Image:
        """The files as they are now, or with only the changes to the paths that `keep` accepts."""

    def shielded(self, private: Sequence[str]) -> AbstractAsyncContextManager[Place]:
        """The same files, network and processes, with some anchored folders out of those processes' reach.

        The private folders start as they are in the image.
        """


class Backend(Protocol):
    def image(self, recipe: Recipe) -> AbstractAsyncContextManager[Image]:
        """It stays in the cache for as long as it is held."""

    async def stored(self) -> list[StoredImage]: ...

    async def trim(self) -> None:
        """Bring the stored images within the limit."""

    async def lend(self, image: Image, tree: Path) -> Image:
        """The image with a bundle of programs, which no sandbox can change for another."""

    def kept(
        self, image: Image, key: str, matters: Callable[[str], bool], make: Callable[[Image], Awaitable[Image | None]]
    ) -> AbstractAsyncContextManager[Path | None]:
        """What `make` has changed, as a tree to lend. It is made once a day, and None if it can't be had.

        `make` gets the image without the last layers that touch no path which matters, so other images can share it.
        """

    def open(self, image: Image) -> AbstractAsyncContextManager[Sandbox]: ...

    async def discard(self, snapshot: Image) -> None: ...


Work = Callable[[Backend], AsyncGenerator[Any, None]]
"""What a job does with a backend. It may run in another process, which sends back what it yields."""
