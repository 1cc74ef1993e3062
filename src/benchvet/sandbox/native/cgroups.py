"""Resource limits: which of them this machine can enforce, and the control groups that a runtime leaves."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from benchvet.sandbox.linux import kernel
from benchvet.sandbox.native.tools import is_rootless
from benchvet.sandbox.protocol import Setup

MAX_PROCESSES = 4096
_ROOT = Path("/sys/fs/cgroup")
_PERIOD = 100_000


@cache
def is_unified() -> bool:
    return (_ROOT / "cgroup.controllers").exists()


@cache
def controllers() -> frozenset[str]:
    wanted = frozenset({"cpu", "cpuset", "memory", "pids"})
    if is_rootless():
        return frozenset()
    if not is_unified():
        return frozenset(name for name in wanted if os.access(_ROOT / name, os.W_OK))
    offered = (_ROOT / "cgroup.subtree_control").read_text().split() if os.access(_ROOT, os.W_OK) else []
    return wanted.intersection(offered)


@cache
def _limits_swap() -> bool:
    return is_unified() or (_ROOT / "memory/memory.memsw.limit_in_bytes").exists()


@cache
def _hierarchies() -> list[Path]:
    return [_ROOT] if is_unified() else [path for path in _ROOT.glob("*/") if not path.is_symlink()]


def folders(group: str) -> list[str]:
    return [f"{hierarchy}{group}" for hierarchy in _hierarchies()] if group else []


def hide_second_version() -> None:
    """From this mount namespace, where both versions are mounted. crun refuses that, and no limit is set there."""
    if not is_unified() and (_ROOT / "unified/cgroup.controllers").exists():
        kernel.mount("tmpfs", _ROOT / "unified", "tmpfs")


def resources(setup: Setup) -> dict[str, Any]:
    if not controllers():
        return {}
    limits: dict[str, Any] = {"devices": [{"allow": False, "access": "rwm"}]}
    if setup.cpus and "cpu" in controllers():
        limits["cpu"] = {
            "quota": max(1000, int(min(setup.cpus, os.cpu_count() or 1) * _PERIOD)),
            "period": _PERIOD,
        }
    if setup.visible_cpus and "cpuset" in controllers():
        limits.setdefault("cpu", {})["cpus"] = ",".join(map(str, sorted(os.sched_getaffinity(0))[: setup.visible_cpus]))
    if setup.memory_mb and "memory" in controllers():
        limits["memory"] = {"limit": setup.memory_mb << 20}
        if _limits_swap():
            # Memory and swap together. Docker allows as much swap as memory.
            limits["memory"]["swap"] = 2 * setup.memory_mb << 20
    if "pids" in controllers():
        limits["pids"] = {"limit": MAX_PROCESSES}
    return limits


def unenforced(setup: Setup) -> list[str]:
    asked = [
        ("cpus", "cpu", setup.cpus),
        ("memory_mb", "memory", setup.memory_mb),
        ("processes", "pids", MAX_PROCESSES),
        ("storage_mb", "storage", setup.storage_mb),
    ]
    return [limit for limit, controller, value in asked if value and controller not in controllers()]


def memory_kills(group: str) -> int:
    events = f"{_ROOT}{group}/memory.events" if is_unified() else f"{_ROOT}/memory{group}/memory.oom_control"
    with suppress(OSError), open(events, "rb") as file:
        return sum(map(int, re.findall(rb"(?m)^oom_kill (\d+)", file.read()))) if group else 0
    return 0


def remove(groups: Iterable[str | Path]) -> None:
    for group in groups:
        with suppress(OSError):
            os.rmdir(group)
