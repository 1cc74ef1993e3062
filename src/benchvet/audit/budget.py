"""Share the time for one task among its checks."""

import math
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass, field


@dataclass
class Budget:
    seconds: float
    left_out: Counter[str] = field(default_factory=Counter)
    _check: str = ""
    _started: float | None = None
    _deadline: float = math.inf
    _trials: Counter[str] = field(default_factory=Counter)
    _clock: float = 0
    _last_look: float = field(default_factory=time.monotonic)

    def begin(self, check: str, share: float) -> None:
        """The check may use this share of what is left. The clock starts with the first one."""
        now = self._now()
        self._started = now if self._started is None else self._started
        self._check, self._deadline = check, now + (self._started + self.seconds - now) * share

    def allows(self) -> bool:
        """Whether there is time for one more question. A refusal is counted."""
        if in_time := self._now() < self._deadline:
            return in_time
        self.left_out[self._check] += 1
        return False

    @asynccontextmanager
    async def queue_for(self, slot: AbstractAsyncContextManager[None]) -> AsyncIterator[None]:
        """The clock stands while the task only waits for its turn, so that a slow task costs the others no question."""
        async with AsyncExitStack() as held:
            with self._counted_as("waiting"):
                await held.enter_async_context(slot)
            with self._counted_as("running"):
                yield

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
