"""Share the time for one task among its checks."""

import math
import time
from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Budget:
    seconds: float
    left_out: Counter[str] = field(default_factory=Counter)
    _check: str = ""
    _started: float | None = None
    _deadline: float = math.inf

    def begin(self, check: str, share: float) -> None:
        """The check may use this share of what is left. The clock starts with the first one."""
        now = time.monotonic()
        self._started = self._started or now
        self._check, self._deadline = check, now + (self._started + self.seconds - now) * share

    def allows(self) -> bool:
        """Whether there is time for one more question. A refusal is counted."""
        if in_time := time.monotonic() < self._deadline:
            return in_time
        self.left_out[self._check] += 1
        return False
