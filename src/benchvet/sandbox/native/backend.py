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
from benchvet.sandbox.protocol import Image, Recipe, Sandbox, SandboxError


class NativeBackend:
    def __init__(self, scratch: Scratch, rebuild: bool) -> None:
        self._scratch = scratch
        self._images = Images(scratch, rebuild)

    async def image(self, recipe: Recipe) -> Image:
        try:
            return await self._images.get(recipe)
        except OSError as error:
            raise SandboxError(str(error)) from error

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
