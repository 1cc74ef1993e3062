"""Make each thing once, however many tasks ask for it at the same time."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")


class Once:
    """Failures are remembered too, so a broken build is not tried again for each trial."""

    def __init__(self) -> None:
        self._known: dict[Hashable, asyncio.Future[Any]] = {}

    def __call__(self, key: Hashable, make: Callable[[], Awaitable[T]]) -> Awaitable[T]:
        if key not in self._known:
            self._known[key] = asyncio.ensure_future(make())
        return asyncio.shield(self._known[key])

    async def aclose(self) -> None:
        for making in self._known.values():
            making.cancel()
        await asyncio.gather(*self._known.values(), return_exceptions=True)
