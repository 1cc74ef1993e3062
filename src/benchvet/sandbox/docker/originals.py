"""Images as they are before any sandbox changes them, to compare with and to restore from."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace

from benchvet.sandbox.docker.containers import Containers
from benchvet.sandbox.docker.engine import Engine
from benchvet.sandbox.docker.place import DockerPlace, entry_from
from benchvet.sandbox.protocol import Entry, Image

_MOST_IDLE = 8


@dataclass
class Original:
    place: DockerPlace
    cleanup: AsyncExitStack
    _listings: dict[str, dict[str, Entry]] = field(default_factory=dict)

    async def children(self, folders: Sequence[str]) -> list[dict[str, Entry]]:
        if missing := [folder for folder in folders if folder not in self._listings]:
            for folder, listing in zip(missing, await self.place.link.call("children", missing), strict=True):
                self._listings[folder] = {listed[0]: entry_from(listed) for listed, _ in listing}
        return [self._listings[folder] for folder in folders]


class Originals:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._users = engine, Counter[tuple[str, ...]]()
        self._open: dict[tuple[str, ...], asyncio.Future[Original]] = {}

    @asynccontextmanager
    async def of(self, image: Image) -> AsyncIterator[Original]:
        key = image.layers
        opening = self._open.pop(key) if key in self._open else asyncio.ensure_future(self._start(image))
        self._open[key] = opening
        self._users[key] += 1
        try:
            yield await asyncio.shield(opening)
        finally:
            self._users[key] -= 1
            for idle in [other for other in self._open if not self._users[other]][:-_MOST_IDLE]:
                await self._close(idle)

    async def _start(self, image: Image) -> Original:
        async def no_variables() -> dict[str, str]:
            return {}

        cleanup = AsyncExitStack()
        link = await Containers(self._engine, replace(image, compose=None, gpus=0), cleanup).start_main(online=False)
        return Original(DockerPlace(link, no_variables), cleanup)

    async def _close(self, key: tuple[str, ...]) -> None:
        if not self._users[key] and (opening := self._open.pop(key, None)):
            for original in await asyncio.gather(opening, return_exceptions=True):
                if isinstance(original, Original):
                    await original.cleanup.aclose()

    async def release(self, image_id: str | None = None) -> None:
        await asyncio.gather(*(self._close(key) for key in list(self._open) if image_id in (None, key[0])))
