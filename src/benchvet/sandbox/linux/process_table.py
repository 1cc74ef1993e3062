"""List, pause and end the processes of a sandbox."""

import os
import signal
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Process:
    pid: int
    parent: int
    name: str
    state: str
    command: str


def neighbours(init: int) -> list[Process]:
    """The live processes that share a process namespace with `init`, apart from it and us."""
    found = []
    with suppress(OSError):
        namespace = os.readlink(f"/proc/{init}/ns/pid") if init != 1 else None
        for pid in {int(name) for name in os.listdir("/proc") if name.isdigit()} - {init, os.getpid()}:
            with suppress(OSError):
                # From inside, every process is of the namespace, and another user's link can't be read.
                if init == 1 or os.readlink(f"/proc/{pid}/ns/pid") == namespace:
                    found.append(describe(pid))
    return [process for process in found if process.state != "Z"]


def describe(pid: int) -> Process:
    head, _, tail = Path(f"/proc/{pid}/stat").read_text(errors="replace").rpartition(")")
    state, parent = tail.split()[:2]
    with open(f"/proc/{pid}/cmdline", errors="replace") as words:
        return Process(pid, int(parent), head.partition("(")[2], state, words.read(200))


def send(pids: Collection[int], number: signal.Signals) -> None:
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def pause_all(init: int) -> set[int]:
    """Stop every process beside `init`, even those that are forking, and return them."""
    paused: set[int] = set()
    while fresh := {process.pid for process in neighbours(init)} - paused:
        send(fresh, signal.SIGSTOP)
        paused |= fresh
    return paused


def kill_newcomers(init: int, residents: Collection[int]) -> None:
    """Kill every process beside `init` that is not a resident or a resident's descendant."""
    paused = pause_all(init)
    everyone = neighbours(init)
    spared = set(residents)
    while children := {process.pid for process in everyone if process.parent in spared} - spared:
        spared |= children
    send(paused - spared, signal.SIGKILL)
    send(paused & spared, signal.SIGCONT)
