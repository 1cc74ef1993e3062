"""Spend the time for one task on its most telling questions first."""

import asyncio
import heapq
import itertools
import math
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from enum import IntEnum

from benchvet.jobs.slots import Slots


class Rank(IntEnum):
    """Questions are asked in this order."""

    NEEDED = 0
    """A control or a confirmation, which is asked even when the time is up."""
    GROSS = 1
    """One without which its check has failed."""
    FINE = 2
    RUNNER = 3
    """One whose answer can't change the verdict."""


class Budget:
    def __init__(self, slots: Slots, cpus: float | None = None) -> None:
        self._slots, self._cpus, self._free = slots, cpus, slots.size
        self._queue: list[tuple[Rank, int, asyncio.Future[None]]] = []
        self._arrivals = itertools.count()
        self._trials = Counter[str]()
        self._clock, self._last_look, self._deadline = 0.0, time.monotonic(), math.inf
        self._began = self.spent = 0.0
        """The seconds until the last question that could have been left out had ended."""

    def allow(self, seconds: float) -> None:
        self._began = self._now()
        self._deadline = self._now() + seconds

    @property
    def left(self) -> float:
        return max(0.0, self._deadline - self._now())

    @asynccontextmanager
    async def turn(self, rank: Rank, *, alone: bool = False) -> AsyncIterator[bool]:
        """Whether there is time for the question.

        The clock stands while the task only waits for other tasks, so that a slow one costs the others no question.
        """
        async with self._place_in_line(rank), AsyncExitStack() as held:
            if rank != Rank.NEEDED and not self.left:
                yield False
                return
            with self._counted_as("waiting"):
                await held.enter_async_context(self._slots.take(self._cpus, alone=alone))
            with self._counted_as("running"):
                yield True
            if rank != Rank.NEEDED and self._deadline < math.inf:
                self.spent = self._now() - self._began

    @asynccontextmanager
    async def _place_in_line(self, rank: Rank) -> AsyncIterator[None]:
        called = asyncio.get_running_loop().create_future()
        heapq.heappush(self._queue, (rank, next(self._arrivals), called))
        self._call_next()
        try:
            await called
            yield
        finally:
            if not called.cancelled():
                self._free += 1
                self._call_next()

    def _call_next(self) -> None:
        while self._free and self._queue:
            *_, called = heapq.heappop(self._queue)
            if not called.cancelled():
                self._free -= 1
                called.set_result(None)

    @contextmanager
    def _counted_as(self, state: str) -> Iterator[None]:
        self._now()
        self._trials[state] += 1
        try:
            yield
        finally:
            self._now()
            self._trials[state] -= 1

    def _now(self) -> float:
        before, self._last_look = self._last_look, time.monotonic()
        if self._trials["running"] or not self._trials["waiting"]:
            self._clock += self._last_look - before
        return self._clock
