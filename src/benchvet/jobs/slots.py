"""Share the machine among the sandboxes of a job."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager


class Slots:
    def __init__(self, size: int) -> None:
        self.size = size
        self._free = asyncio.Semaphore(size)
        self._turn = asyncio.Lock()

    @asynccontextmanager
    async def take(self, *, alone: bool = False) -> AsyncIterator[None]:
        """One slot, or all of them for a trial that our own load must not disturb."""
        async with AsyncExitStack() as held:
            async with self._turn:
                for _ in range(self.size if alone else 1):
                    await held.enter_async_context(self._free)
            yield
