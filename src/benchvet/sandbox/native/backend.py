"""The native sandbox, behind the protocol. It works only inside the worker's namespaces."""

import asyncio
import shutil
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from pathlib import Path

from benchvet.sandbox.native.images import Images
from benchvet.sandbox.native.sandbox import NativeSandbox
from benchvet.sandbox.native.scratch import Scratch
from benchvet.sandbox.protocol import Caching, Image, Recipe, Sandbox, SandboxError, StoredImage


class NativeBackend:
    def __init__(self, scratch: Scratch, caching: Caching) -> None:
        self._scratch = scratch
        self._images = Images(scratch, caching)
        self.kept = self._images.kept

    @asynccontextmanager
    async def image(self, recipe: Recipe) -> AsyncIterator[Image]:
        try:
            async with self._images.held(recipe) as image:
                yield image
        except OSError as error:
            raise SandboxError(str(error)) from error

    async def stored(self) -> list[StoredImage]:
        return await self._images.cache.images()

    async def trim(self) -> None:
        await self._images.cache.trim()

    async def lend(self, image: Image, tree: Path) -> Image:
        return replace(image, layers=(*image.layers, str(tree)))

    @asynccontextmanager
    async def open(self, image: Image) -> AsyncIterator[Sandbox]:
        try:
            async with AsyncExitStack() as cleanup:
                yield NativeSandbox(self._scratch, image, cleanup)
        except (OSError, RecursionError) as error:
            raise SandboxError(str(error)) from error

    async def discard(self, snapshot: Image) -> None:
        await asyncio.to_thread(shutil.rmtree, snapshot.layers[-1], ignore_errors=True)
