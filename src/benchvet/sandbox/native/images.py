"""Get each image once, and remember it under the digest of what it was made from."""

import asyncio
import hashlib
import json
import platform
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from filelock import AsyncFileLock

from benchvet.cache import cache_dir
from benchvet.once import Once
from benchvet.records import Record
from benchvet.sandbox import building
from benchvet.sandbox.native import buildah
from benchvet.sandbox.native.scratch import Scratch
from benchvet.sandbox.protocol import Image, Recipe, SandboxError, architecture_of
from benchvet.tasks import dockerfile


class _Stored(Record):
    id: str
    layers: list[str]
    config: dict[str, Any]


class Images:
    def __init__(self, scratch: Scratch, rebuild: bool) -> None:
        self._scratch, self._rebuild = scratch, rebuild
        self._buildah = buildah.Buildah(scratch)
        self._records = cache_dir() / "images"
        self._records.mkdir(exist_ok=True)
        self._once = Once()

    async def get(self, recipe: Recipe) -> Image:
        stored = await self._once(recipe, partial(self._resolve, recipe))
        layers = (*(str(cache_dir() / layer) for layer in stored.layers), str(self._scratch.top_layer))
        return Image.configured(stored.id, layers, stored.config, architecture=architecture_of(platform.machine()))

    async def _resolve(self, recipe: Recipe) -> _Stored:
        sources = building.sources(recipe)
        if building.is_only_a_base(recipe):
            return await self._base(sources[0], recipe.timeout)
        return await self._cached(await building.identity(recipe), partial(self._build, recipe))

    async def _base(self, source: building.Source, timeout: float) -> _Stored:
        if source.is_tar:
            return await self._cached([source.identity], lambda: self._buildah.import_tar(source.checked_tar()))
        return await self._cached([source.identity], partial(self._buildah.pull, source.reference, timeout))

    async def _build(self, recipe: Recipe) -> str:
        text = recipe.dockerfile or ""
        if dockerfile.has_heredocs(text) and buildah.version() < buildah.HEREDOC_VERSION:
            raise SandboxError("the Dockerfile has heredocs, which need a newer buildah; see `benchvet doctor`")
        ids = {source.name: (await self._base(source, recipe.timeout)).id for source in building.sources(recipe)}
        text = dockerfile.replace_images(text, lambda name, _: ids[name])
        with tempfile.TemporaryDirectory(dir=self._scratch.disk) as staged:
            await asyncio.to_thread(building.stage, recipe.context, Path(staged))
            return await self._buildah.build(text, Path(staged), recipe.timeout)

    async def _cached(self, parts: list[str], make: Callable[[], Awaitable[str]]) -> _Stored:
        path = self._records / f"{hashlib.sha256(json.dumps(parts).encode()).hexdigest()}.json"

        async def load_or_make() -> _Stored:
            async with AsyncFileLock(path.with_suffix(".lock"), run_in_executor=False):
                with suppress(OSError, ValueError):
                    stored = _Stored.model_validate_json(path.read_bytes())
                    if not self._rebuild and all((cache_dir() / layer).exists() for layer in stored.layers):
                        return stored
                image_id = await make()
                config = await self._buildah.config(image_id)
                stored = _Stored(id=image_id, layers=self._buildah.layers(image_id), config=config)
                path.write_text(stored.model_dump_json())
                return stored

        return await self._once(path, load_or_make)
