"""Show and free what benchvet keeps between jobs."""

import shutil
from collections.abc import AsyncGenerator
from contextlib import suppress

from benchvet.cache import cache_dir
from benchvet.errors import UsageError
from benchvet.records import Record
from benchvet.sandbox.backends import IN_USE, require_backend
from benchvet.sandbox.image_cache import try_lock
from benchvet.sandbox.protocol import Backend, Caching, SandboxError, StoredImage
from benchvet.tasks.files import walk

_PARTS = {
    "bundles": "agents and tools",
    "conda": "their downloads",
    "audits": "audits to reuse",
    "datasets": "datasets",
}


class Cache(Record):
    folder: str
    images: list[StoredImage]
    other: dict[str, int]
    """Bytes, by what they hold."""
    freed: int | None = None

    @property
    def bytes(self) -> int:
        return sum(image.bytes for image in self.images) + sum(self.other.values())


async def _list(backend: Backend) -> AsyncGenerator[StoredImage, None]:
    for image in await backend.stored():
        yield image


async def _trim(backend: Backend) -> AsyncGenerator[StoredImage, None]:
    await backend.trim()
    async for image in _list(backend):
        yield image


def survey(keep: int | None = None) -> Cache:
    """With `keep`, after each sandbox's images have been brought within that many bytes."""
    images: list[StoredImage] = []
    for name in ("native", "docker"):
        with suppress(SandboxError):
            images += require_backend(name).host(_list if keep is None else _trim, Caching(limit=keep))
    other = {
        what: sum(status.st_size for _, status in walk(cache_dir() / part))
        for part, what in _PARTS.items()
        if (cache_dir() / part).is_dir()
    }
    return Cache(folder=str(cache_dir()), images=images, other=other)


def clean(keep: int, everything: bool) -> Cache:
    before = survey()
    if everything:
        cache_dir().mkdir(0o700, parents=True, exist_ok=True)
        with try_lock(cache_dir() / IN_USE) as is_idle:
            if not is_idle:
                raise UsageError("a job is running, and may need what --all removes")
            # A checkout may hold someone's edits.
            for part in _PARTS.keys() - {"datasets"}:
                shutil.rmtree(cache_dir() / part, ignore_errors=True)
            with suppress(SandboxError):
                from benchvet.sandbox.docker.volumes import remove_volumes

                remove_volumes()
    after = survey(keep)
    return after.changed(freed=before.bytes - after.bytes)
