"""Keep a backend's images within a size. The least recently used go first, and never one that any job holds."""

import asyncio
import fcntl
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol, TypeVar
from weakref import WeakValueDictionary

from filelock import AsyncFileLock

from benchvet.sandbox.protocol import Caching, ImageError, SandboxError, StoredImage


@dataclass(frozen=True)
class Stack:
    """An image's layers from the bottom up, and the bytes of them all."""

    layers: tuple[str, ...]
    size: int
    is_stale: bool = False
    """It goes whatever the limit."""


class Store(Protocol):
    kind: str

    async def stacks(self) -> Mapping[str, Stack]:
        """By image id."""

    async def scratch_bytes(self) -> int:
        """What the sandboxes and snapshots of all jobs take beside the images."""

    async def remove(self, image_id: str) -> None: ...

    async def drop_unfinished(self) -> None:
        """What killed builds have left. No build is running."""

    def default_limit(self, used: int) -> int: ...


class _Identified(Protocol):
    @property
    def id(self) -> str: ...


T = TypeVar("T", bound=_Identified)


@contextmanager
def try_lock(path: Path, *, shared: bool = False) -> Iterator[bool]:
    """Yields whether it got the lock, which ends with the process too."""
    with path.open("a") as file:
        try:
            fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
            has_it = True
        except BlockingIOError:
            has_it = False
        yield has_it


@asynccontextmanager
async def _sharing(path: Path) -> AsyncIterator[None]:
    while True:
        with try_lock(path, shared=True) as has_it:
            if has_it:
                yield
                return
        await asyncio.sleep(0.05)


class ImageCache:
    def __init__(self, folder: Path, store: Store, caching: Caching) -> None:
        self._folder, self._store, self._caching = folder, store, caching
        self._turns = WeakValueDictionary[str, asyncio.Lock]()
        self._made: set[str] = set()
        self._failed_pulls: dict[str, ImageError] = {}
        self._trimming, self._may_be_over = asyncio.Lock(), caching.limit is not None
        folder.mkdir(parents=True, exist_ok=True)

    def _mark(self, image_id: str) -> Path:
        """Its lock says that the image is in use, its date when it last was, and its text what the image is for."""
        return self._folder / f"{image_id}.use"

    @asynccontextmanager
    async def held(
        self,
        key: str,
        name: str,
        find: Callable[[], Awaitable[T | None]],
        make: Callable[[], Awaitable[T]],
        *,
        remembers_failure: bool = True,
    ) -> AsyncIterator[T]:
        async with AsyncExitStack() as holding:
            holding.push_async_callback(self._trim_if_over)
            lock = AsyncFileLock(self._folder / f"{key}.lock", run_in_executor=False)
            async with self._turns.setdefault(key, asyncio.Lock()), lock:
                image = None if self._caching.rebuild and key not in self._made else await find()
                if image:
                    await holding.enter_async_context(self._using(image.id, name))
                # Another job may have evicted it just before we held it.
                if not image or not await find():
                    await self.trim()
                    async with _sharing(self._folder / "making.lock"):
                        image = await self._make(key, make, remembers_failure)
                        await holding.enter_async_context(self._using(image.id, name))
                    await self.trim()
            yield image

    async def _make(self, key: str, make: Callable[[], Awaitable[T]], remembers_failure: bool) -> T:
        """Many tasks share a base, and a registry that has refused it is not asked again for each."""
        if key in self._failed_pulls:
            raise self._failed_pulls[key].with_traceback(None)
        try:
            image = await make()
        except ImageError as error:
            if remembers_failure and error.stage != "build":
                self._failed_pulls[key] = error
            self._may_be_over = True  # A build that ran out of time may have left an image.
            raise
        self._made.add(key)
        return image

    @asynccontextmanager
    async def _using(self, image_id: str, name: str) -> AsyncIterator[None]:
        async with _sharing(mark := self._mark(image_id)):
            if not mark.exists() or not mark.stat().st_size:
                mark.write_bytes(os.fsencode(name))
            mark.touch()
            yield

    async def images(self) -> list[StoredImage]:
        """The least recently used first."""
        return self._listed(await self._store.stacks())

    def _listed(self, stacks: Mapping[str, Stack]) -> list[StoredImage]:
        sizes, listed = {stack.layers: stack.size for stack in stacks.values()}, []
        for image_id, stack in stacks.items():
            below = max((sizes.get(stack.layers[:end], 0) for end in range(len(stack.layers))), default=0)
            name, used = "", 0.0
            with suppress(FileNotFoundError):
                name, used = self._mark(image_id).read_text(errors="replace"), self._mark(image_id).stat().st_mtime
            about = {"name": name, "bytes": stack.size - below, "last_used": datetime.fromtimestamp(used, UTC)}
            listed.append(StoredImage.model_validate({"id": image_id, "sandbox": self._store.kind, **about}))
        return sorted(listed, key=lambda image: image.last_used)

    async def _trim_if_over(self) -> None:
        if self._may_be_over:
            await self.trim()

    async def trim(self) -> None:
        async with self._trimming:
            with try_lock(self._folder / "making.lock") as is_quiet, suppress(SandboxError):
                if is_quiet:
                    await self._store.drop_unfinished()
                scratch = await self._store.scratch_bytes()
                while await self._evict_one(is_quiet, scratch):
                    pass

    async def _evict_one(self, is_quiet: bool, scratch: int) -> bool:
        images = self._listed(stacks := await self._store.stacks())
        used = scratch + sum(image.bytes for image in images)
        limit = self._store.default_limit(used) if self._caching.limit is None else self._caching.limit
        self._may_be_over = bool(images) and (used > limit or not limit)
        bases = {stack.layers[:end] for stack in stacks.values() for end in range(len(stack.layers))}
        for image in [image for image in images if self._may_be_over or stacks[image.id].is_stale]:
            # One with no mark may be on its way to the job that made it.
            if stacks[image.id].layers not in bases and (is_quiet or self._mark(image.id).exists()):
                with try_lock(self._mark(image.id)) as is_unused, suppress(SandboxError):
                    if is_unused:
                        await self._store.remove(image.id)
                        self._mark(image.id).unlink(missing_ok=True)
                        return image.id not in await self._store.stacks()
        return False
