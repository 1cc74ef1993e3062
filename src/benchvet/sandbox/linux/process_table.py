"""List, pause and end the processes of a sandbox."""

import os
import signal
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_SHELLS = ("sh", "bash", "dash", "ash", "zsh", "ksh")


@dataclass(frozen=True)
class Process:
    pid: int
    parent: int
    name: str
    state: str
    command: str
    session: int
    started: int
    ignores_hangup: bool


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
    # The fields of proc_pid_stat(5), from its third on.
    fields = tail.split()
    state, parent, session, started, ignored = fields[0], *(int(fields[number - 3]) for number in (4, 6, 22, 33))
    with open(f"/proc/{pid}/cmdline", errors="replace") as words:
        ignores_hangup = bool(ignored & 1 << signal.SIGHUP - 1)
        return Process(pid, parent, head.partition("(")[2], state, words.read(200), session, started, ignores_hangup)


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


def _with_descendants(pids: Collection[int], everyone: Collection[Process]) -> set[int]:
    family = set(pids)
    while children := {process.pid for process in everyone if process.parent in family} - family:
        family |= children
    return family


def _link(pid: int, name: str) -> str:
    with suppress(OSError):
        return os.readlink(f"/proc/{pid}/{name}")
    return ""


def _is_detached(process: Process, parent: Process | None, is_youngest: bool) -> bool:
    if parent is None or (process.ignores_hangup and not parent.ignores_hangup):
        return True
    # A harness gives each tool call a session too, and reads its output. A pipeline's commands are no background jobs.
    if _link(process.pid, "fd/1").startswith(("pipe:", "socket:")):
        return False
    # A shell waits for the command that it started last.
    is_shell = parent.name in _SHELLS or os.path.basename(_link(parent.pid, "exe")) in _SHELLS
    return process.session != parent.session or (is_shell and not is_youngest)


def _services(newcomers: Collection[Process]) -> set[int]:
    """The processes that the command, which is the oldest, has left to run by themselves."""
    by_age = sorted(newcomers, key=lambda process: (process.started, process.pid))
    by_pid, youngest = {process.pid: process for process in by_age}, {process.parent: process for process in by_age}
    return {p.pid for p in by_age[1:] if _is_detached(p, by_pid.get(p.parent), youngest[p.parent] is p)}


def kill_newcomers(init: int, residents: Collection[int], leave_services: bool) -> None:
    """Kill every process beside `init` that is not a resident or a resident's descendant."""
    paused = pause_all(init)
    everyone = neighbours(init)
    spared = _with_descendants(residents, everyone)
    if leave_services:
        spared |= _with_descendants(_services([p for p in everyone if p.pid not in spared]), everyone)
    send(paused - spared, signal.SIGKILL)
    send(paused & spared, signal.SIGCONT)
