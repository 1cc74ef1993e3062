"""Share the machine among the sandboxes of a job."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

_SECONDS_OF_GATHERING = 20
# Such trials come in series, and the next asks only once the last has ended.
_SECONDS_FOR_THE_NEXT = 0.05


@dataclass(eq=False)
class _Claim:
    size: int
    is_alone: bool
    is_long: bool
    since: float = field(default_factory=time.monotonic)
    granted: asyncio.Event = field(default_factory=asyncio.Event)


class Slots:
    """Trials that must run alone gather while the others go on, and then run in one quiet phase."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._waiting: list[_Claim] = []
        self._running: set[_Claim] = set()
        self._quiet_until = 0.0

    @asynccontextmanager
    async def take(
        self, cpus: float | None = None, *, alone: bool = False, is_long: bool = False
    ) -> AsyncIterator[None]:
        """A slot for each processor, or all of them. No one is held up to wait for a long piece of work to end."""
        claim = _Claim(min(self.size, math.ceil(cpus or 1)), alone, is_long)
        self._waiting.append(claim)
        try:
            self._grant()
            await claim.granted.wait()
            yield
        finally:
            if claim in self._running:
                self._running.remove(claim)
                if alone:
                    self._quiet_until = time.monotonic() + _SECONDS_FOR_THE_NEXT
                    asyncio.get_running_loop().call_later(2 * _SECONDS_FOR_THE_NEXT, self._grant)
            else:
                self._waiting.remove(claim)
            self._grant()

    def _grant(self) -> None:
        while claim := self._next():
            self._waiting.remove(claim)
            self._running.add(claim)
            claim.granted.set()

    def _next(self) -> _Claim | None:
        if any(claim.is_alone for claim in self._running):
            return None
        now = time.monotonic()
        alone = next((claim for claim in self._waiting if claim.is_alone), None)
        other = next((claim for claim in self._waiting if not claim.is_alone), None)
        is_overdue = alone and now - alone.since > _SECONDS_OF_GATHERING
        if now < self._quiet_until or not other or (is_overdue and not any(each.is_long for each in self._running)):
            return None if self._running else alone
        return other if other.size + sum(claim.size for claim in self._running) <= self.size else None
