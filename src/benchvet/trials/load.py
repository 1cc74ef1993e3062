"""Tell whether this machine's processors were all busy for a while."""

from contextlib import suppress
from pathlib import Path

_LEAST_IDLE_SHARE = 0.1


def _ticks() -> tuple[int, int]:
    """Idle, and in all. Where Linux does not say, none are idle."""
    with suppress(OSError), Path("/proc/stat").open() as counts:
        ticks = [int(count) for count in counts.readline().split()[1:9]]
        return ticks[3], sum(ticks)
    return 0, 0


class LoadWatch:
    def __init__(self) -> None:
        self._idle, self._total = _ticks()

    def left_no_room(self) -> bool:
        idle, total = _ticks()
        return idle - self._idle <= _LEAST_IDLE_SHARE * (total - self._total)
