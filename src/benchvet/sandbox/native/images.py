"""Get each image once, and remember it under the digest of what it was made from."""

import asyncio
import hashlib
import json
import platform
import shutil
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from benchvet.cache import cache_dir
from benchvet.once import Once
from benchvet.records import Record
from benchvet.sandbox import building
from benchvet.sandbox.image_cache import ImageCache, Stack
from benchvet.sandbox.native import buildah, processes
from benchvet.sandbox.native.kept_layers import KeptLayer, KeptLayers, foundation
from benchvet.sandbox.native.scratch import Scratch
from benchvet.sandbox.protocol import Caching, Image, ImageError, Recipe, SandboxError, architecture_of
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


@dataclass
class _Build:
    """The steps of one Dockerfile share their time limit, and one copy of the context."""

    builder: buildah.Buildah
    context: Path
    folder: Path
    seconds_left: float

    async def run(self, text: str, *, reads_context: bool) -> str:
        staged = self.folder / ("context" if reads_context else "empty")
        if not staged.exists():
            staged.mkdir()
            if reads_context:
                await asyncio.to_thread(building.stage, self.context, staged)
        started = time.monotonic()
        image_id = await self.builder.build(text, staged, max(self.seconds_left, 0.001))
        self.seconds_left -= time.monotonic() - started
        return image_id


class Images:
    kind = "native"

    def __init__(self, scratch: Scratch, caching: Caching) -> None:
        self._scratch, self._buildah, self._records = scratch, buildah.Buildah(scratch), cache_dir() / "images"
        self.cache, self._kept = ImageCache(self._records, self, caching), KeptLayers()
        self._once = Once()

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
            folder = Path(held.enter_context(tempfile.TemporaryDirectory(dir=self._scratch.disk)))
            build, image_id = _Build(self._buildah, recipe.context, folder, recipe.timeout), ""
            steps = dockerfile.in_steps(text)
            for number, step in enumerate(steps, 1):
                own = f"FROM {image_id}\n{step.text}" if image_id else step.text
                sources = await asyncio.to_thread(building.digest_of_sources, recipe.context, step)
                name = str(recipe.context) if number == len(steps) else f"step {number} of {recipe.context}"
                making = partial(build.run, own, reads_context=step.sources != ())
                # How long another task may take is no limit on this one, so a failure is not remembered.
                holding = self._cached(["step", own, sources], name, making, remembers_failure=False)
                image_id = (await held.enter_async_context(holding)).id
            return image_id

    def _cached(
        self, parts: list[str], name: str, make: Callable[[], Awaitable[str]], *, remembers_failure: bool = True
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

        return self.cache.held(record.stem, name, find, make_and_record, remembers_failure=remembers_failure)

    @asynccontextmanager
    async def kept(
        self, image: Image, key: str, matters: Callable[[str], bool], make: Callable[[Image], Awaitable[Image | None]]
    ) -> AsyncIterator[Path | None]:
        finding = partial(asyncio.to_thread, foundation, image, self._scratch.top_layer, matters)
        base = await self._once((image.layers, key), finding)
        digest = hashlib.sha256(json.dumps([base.layers[:-1], key]).encode()).hexdigest()

        async def find() -> KeptLayer | None:
            return self._kept.find(digest)

        async def make_and_keep() -> KeptLayer:
            if not (snapshot := await make(base)):
                raise ImageError("install", "")
            return await self._kept.keep(digest, snapshot)

        async with AsyncExitStack() as held:
            tree = None
            with suppress(ImageError):
                holding = self.cache.held(digest, "a verifier's installs", find, make_and_keep)
                tree = self._kept.tree((await held.enter_async_context(holding)).id)
            yield tree

    async def stacks(self) -> Mapping[str, Stack]:
        return self._buildah.stacks() | self._kept.stacks()

    async def scratch_bytes(self) -> int:
        return await processes.bytes_under(self._scratch.disk.parent, self._scratch.memory)

    async def remove(self, image_id: str) -> None:
        if image_id in self._kept.stacks():
            await self._kept.remove(image_id)
            return
        for record in self._records.glob("*.json"):
            if (stored := _read(record)) and stored.id == image_id:
                record.unlink(missing_ok=True)
        await self._buildah.remove(image_id)

    async def drop_unfinished(self) -> None:
        await self._buildah.drop_containers()

    def default_limit(self, used: int) -> int:
        """Half of the room that there is for images, which leaves the rest to builds and sandboxes."""
        return (used + shutil.disk_usage(self._records).free) // 2
