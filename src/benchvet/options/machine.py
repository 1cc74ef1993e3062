"""How many trials this machine can carry."""

import os
from contextlib import suppress
from pathlib import Path

# What most public tasks declare.
_BYTES_A_TRIAL = 2 << 30
_CGROUP = Path("/sys/fs/cgroup")


def default_concurrency(cpus: float | None = None) -> int:
    """Two a processor, as far as memory goes. In a container, its own limits count."""
    cpus = cpus or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with suppress(OSError, ValueError):
        quota, period = map(int, (_CGROUP / "cpu.max").read_text().split())
        cpus = min(cpus, quota / period)
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            memory = min(memory, int((_CGROUP / name).read_text()))
    return max(1, min(int(2 * cpus), round(memory / _BYTES_A_TRIAL)))
