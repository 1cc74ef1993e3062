"""The Docker sandbox, behind the protocol."""

import io
import tarfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path

from benchvet.sandbox.docker.containers import Containers
from benchvet.sandbox.docker.engine import Engine, open_engine
from benchvet.sandbox.docker.images import Images
from benchvet.sandbox.docker.originals import Originals
from benchvet.sandbox.docker.sandbox import DockerSandbox
from benchvet.sandbox.docker.volumes import bundle_volume
from benchvet.sandbox.protocol import Backend, Caching, Image, Recipe, Sandbox, SandboxError, StoredImage


class DockerBackend:
    """An image's layers are its id on the engine, and then the volumes that it is lent."""

    def __init__(self, engine: Engine, caching: Caching) -> None:
        self._engine, self.originals = engine, Originals(engine)
        self._images = Images(engine, caching, self.originals)

    @asynccontextmanager
    async def image(self, recipe: Recipe) -> AsyncIterator[Image]:
        async with self._images.held(recipe) as image:
            yield image

    async def stored(self) -> list[StoredImage]:
        return await self._images.cache.images()

    async def trim(self) -> None:
        await self._images.cache.trim()

    async def lend(self, image: Image, tree: Path) -> Image:
        (home,) = tree.glob("benchvet/*")
        volume = await bundle_volume(self._engine, home, tree.name)
        return replace(image, layers=(*image.layers, f"{volume}:/{home.relative_to(tree)}"))

    @asynccontextmanager
    async def kept(self, image: Image, key: str, matters: object, make: object) -> AsyncIterator[None]:
        """An engine can't lay one image's layer over another's."""
        yield None

    @asynccontextmanager
    async def open(self, image: Image) -> AsyncIterator[Sandbox]:
        async with AsyncExitStack() as cleanup:
            containers = Containers(self._engine, image, cleanup)
            link = await containers.start_main(online=True)
            for service, source, target in image.compose.late_copies() if image.compose else ():
                await self._engine.call("put_archive", containers.ids[service], "/", _packed(source, target))
            yield DockerSandbox(containers, self.originals, link)

    async def discard(self, snapshot: Image) -> None:
        await self.originals.release(snapshot.layers[0])
        with suppress(SandboxError):
            await self._engine.call("remove_image", snapshot.layers[0])


def _packed(source: Path, target: str) -> bytes:
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as tar:
        tar.add(source.resolve(), target.lstrip("/"))
    return packed.getvalue()


@asynccontextmanager
async def open_backend(caching: Caching) -> AsyncIterator[Backend]:
    async with open_engine() as engine:
        backend = DockerBackend(engine, caching)
        try:
            yield backend
        finally:
            await backend.originals.release()
