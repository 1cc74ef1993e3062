"""Keep one sandbox from filling the disk for all, and a full disk from being blamed on an agent."""

import asyncio
import time
from collections.abc import Awaitable
from typing import ClassVar

from benchvet.sandbox.protocol import Sandbox
from benchvet.trials.outcome import Cause, Kind, Outcome

FULL_BYTES = 8 << 20
DISTURBED = Cause(Kind.DISK, "it ran out while this trial was running")
_LEAST_RESERVE, _MOST_RESERVE = 64 << 20, 2 << 30
_PAUSE = 0.1


class FilledTheDisk(Exception):
    pass


class DiskWatch:
    # Shared, since the disk may be full for less time than lies between two looks of one trial.
    _last_full: ClassVar[float] = 0

    def __init__(self) -> None:
        self._started = time.monotonic()

    @property
    def was_full(self) -> bool:
        return DiskWatch._last_full >= self._started

    async def during(self, sandbox: Sandbox, attempt: Awaitable[Outcome]) -> Outcome:
        both = working, watching = asyncio.ensure_future(attempt), asyncio.ensure_future(self._watch(sandbox))
        try:
            await asyncio.wait(both, return_when=asyncio.FIRST_COMPLETED)
            outcome = (working if working.done() else watching).result()
        finally:
            for task in both:
                task.cancel()
            await asyncio.gather(*both, return_exceptions=True)
        if not outcome.passed:
            await self._look(sandbox)
        return outcome

    async def _watch(self, sandbox: Sandbox) -> Outcome:
        while True:
            await asyncio.sleep(_PAUSE)
            if await self._look(sandbox):
                await asyncio.sleep(10 * _PAUSE)

    async def _look(self, sandbox: Sandbox) -> bool:
        """Whether room is short. A sandbox that takes more than is kept in reserve then has to end."""
        free, total = await sandbox.room()
        reserve = min(max(total // 10, _LEAST_RESERVE), _MOST_RESERVE)
        if free < FULL_BYTES:
            DiskWatch._last_full = time.monotonic()
        if free < reserve and (written := await sandbox.written()) > reserve:
            # The largest goes first, which may leave room for the others.
            await asyncio.sleep(reserve / written)
            if (free := (await sandbox.room())[0]) < reserve:
                DiskWatch._last_full = time.monotonic() if free < FULL_BYTES else DiskWatch._last_full
                raise FilledTheDisk(f"the sandbox was stopped after it had written {written / 1e9:.1f} GB")
        return free < reserve
