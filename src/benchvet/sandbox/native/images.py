"""Get each image once, and remember it under the digest of what it was made from."""

import asyncio
import hashlib
import json
import platform
import shutil
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from benchvet.cache import cache_dir
from benchvet.records import Record
from benchvet.sandbox import building
from benchvet.sandbox.image_cache import ImageCache, Stack
from benchvet.sandbox.native import buildah
from benchvet.sandbox.native.scratch import Scratch
from benchvet.sandbox.protocol import Caching, Image, Recipe, SandboxError, architecture_of
from benchvet.tasks import dockerfile


class _Stored(Record):
    id: str
    layers: list[str]
    config: dict[str, Any]


def _read(record: Path) -> _Stored | None:
    with suppress(OSError, ValueError):
        stored = _Stored.model_validate_json(record.read_bytes())
        return stored if all((cache_dir() / layer).exists() for layer in stored.layers) else None
    return None


class Images:
    kind = "native"

    def __init__(self, scratch: Scratch, caching: Caching) -> None:
        self._scratch, self._buildah, self._records = scratch, buildah.Buildah(scratch), cache_dir() / "images"
        self.cache = ImageCache(self._records, self, caching)

    @asynccontextmanager
    async def held(self, recipe: Recipe) -> AsyncIterator[Image]:
        if building.is_only_a_base(recipe):
            holding = self._base(building.sources(recipe)[0], recipe.timeout)
        else:
            holding = self._cached(await building.identity(recipe), str(recipe.context), partial(self._build, recipe))
        async with holding as stored:
            layers = (*(str(cache_dir() / layer) for layer in stored.layers), str(self._scratch.top_layer))
            yield Image.configured(stored.id, layers, stored.config, architecture=architecture_of(platform.machine()))

    def _base(self, source: building.Source, timeout: float) -> AbstractAsyncContextManager[_Stored]:
        async def get() -> str:
            if source.is_tar:
                return await self._buildah.import_tar(source.checked_tar())
            return await self._buildah.pull(source.reference, timeout)

        return self._cached([source.identity], source.reference, get)

    async def _build(self, recipe: Recipe) -> str:
        text = recipe.dockerfile or ""
        if dockerfile.has_heredocs(text) and buildah.version() < buildah.HEREDOC_VERSION:
            raise SandboxError("the Dockerfile has heredocs, which need a newer buildah; see `benchvet doctor`")
        async with AsyncExitStack() as held:
            bases = {
                source.name: await held.enter_async_context(self._base(source, recipe.timeout))
                for source in building.sources(recipe)
            }
            has_volume = any(base.config.get("Volumes") for base in bases.values())
            if has_volume and buildah.version() < buildah.VOLUME_VERSION:
                raise SandboxError("the base image has a VOLUME, which needs a newer buildah; see `benchvet doctor`")
            text = dockerfile.for_any_builder(dockerfile.replace_images(text, lambda name, _: bases[name].id))
            staged = Path(held.enter_context(tempfile.TemporaryDirectory(dir=self._scratch.disk)))
            await asyncio.to_thread(building.stage, recipe.context, staged)
            return await self._buildah.build(text, staged, recipe.timeout)

    def _cached(
        self, parts: list[str], name: str, make: Callable[[], Awaitable[str]]
    ) -> AbstractAsyncContextManager[_Stored]:
        record = self._records / f"{hashlib.sha256(json.dumps(parts).encode()).hexdigest()}.json"

        async def find() -> _Stored | None:
            return _read(record)

        async def make_and_record() -> _Stored:
            image_id = await make()
            config = await self._buildah.config(image_id)
            stored = _Stored(id=image_id, layers=self._buildah.layers(image_id), config=config)
            record.write_text(stored.model_dump_json())
            return stored

        return self.cache.held(record.stem, name, find, make_and_record)

    async def stacks(self) -> Mapping[str, Stack]:
        return self._buildah.stacks()

    async def remove(self, image_id: str) -> None:
        for record in self._records.glob("*.json"):
            if (stored := _read(record)) and stored.id == image_id:
                record.unlink(missing_ok=True)
        await self._buildah.remove(image_id)

    async def drop_unfinished(self) -> None:
        await self._buildah.drop_containers()

    def default_limit(self, used: int) -> int:
        """Half of the room that there is for images, which leaves the rest to builds and sandboxes."""
        return (used + shutil.disk_usage(self._records).free) // 2
