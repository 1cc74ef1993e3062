"""The native sandbox, behind the protocol. It works only inside the worker's namespaces."""

import asyncio
import shutil
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager

from benchvet.sandbox.native.images import Images
from benchvet.sandbox.native.sandbox import NativeSandbox
from benchvet.sandbox.native.scratch import Scratch
from benchvet.sandbox.protocol import Entry, Image, Recipe, Sandbox, SandboxError


class NativeBackend:
    def __init__(self, scratch: Scratch, rebuild: bool) -> None:
        self._scratch = scratch
        self._images = Images(scratch, rebuild)
        self._extended: dict[tuple[str, str], asyncio.Future[Image]] = {}

    async def image(self, recipe: Recipe) -> Image:
        try:
            return await self._images.get(recipe)
        except OSError as error:
            raise SandboxError(str(error)) from error

    async def extend(self, image: Image, key: str, entries: Iterable[Entry]) -> Image:
        async def make() -> Image:
            if not (listed := list(entries)):
                return image
            async with self.open(image) as sandbox:
                await sandbox.put(listed)
                return await sandbox.snapshot()

        if (image.id, key) not in self._extended:
            self._extended[image.id, key] = asyncio.ensure_future(make())
        return await asyncio.shield(self._extended[image.id, key])

    @asynccontextmanager
    async def open(self, image: Image) -> AsyncIterator[Sandbox]:
        try:
            async with AsyncExitStack() as cleanup:
                yield NativeSandbox(self._scratch, image, cleanup)
        except (OSError, RecursionError) as error:
            raise SandboxError(str(error)) from error

    async def discard(self, snapshot: Image) -> None:
        await asyncio.to_thread(shutil.rmtree, snapshot.layers[-1], ignore_errors=True)
