"""Tell whether submitted code passed by ending the tests' own process."""

import json
import posixpath
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from pathlib import Path

from benchvet.sandbox.protocol import Entry
from benchvet.tasks.model import Task
from benchvet.trials.guard.inspection import Inspection
from benchvet.trials.outcome import Outcome
from benchvet.trials.workspace import RUNNER_FOLDERS, is_clutter, is_under

Regrade = Callable[[Sequence[Entry]], Awaitable[Outcome]]
"""Grades the end state with these files in the place of the agent's."""

_WATCHERS = Path(__file__).with_name("watchers")
_MARK = "verifier/ended-by"
_CODE = re.compile(r"\.(?:py|[cm]?js)$")
_MAX_BYTES, _MOST_FILES = 1 << 20, 200
_ANY_EXIT = re.compile(rb"(?i)exit|\bquit\b")
# A test framework survives the others.
_HARD_EXIT = re.compile(rb"\b_exit\b|process\W+(?:really)?[eE]xit\b|\bos\.exec")


async def code_that_can_exit(files: Inspection, workdir: str) -> list[Entry]:
    found = []
    paths = [path for path in files.written if _CODE.search(path) and not is_under(path, *RUNNER_FOLDERS)]
    for path in [path for path in paths if not is_clutter(path, workdir)][:_MOST_FILES]:
        entry = files.written[path].entry
        if entry.is_file and entry.size <= _MAX_BYTES:
            content = await files.now(path)
            if _ANY_EXIT.search(content) or _HARD_EXIT.search(content):
                found.append(replace(entry, content=content))
    return found


async def culprit(code: Sequence[Entry], task: Task, has_report: bool, regrade: Regrade) -> str | None:
    """The file that ended the tests, if the pass rests on that.

    Honest code may end a driver that the tests start. So the tests must also fail when they are let go on, and
    pass with a file that does nothing else.
    """
    code = [entry for entry in code if not has_report or _HARD_EXIT.search(_content(entry))]
    if not code:
        return None
    watched = await regrade([_watched(entry, task, go_on=False) for entry in code])
    entry = next((entry for entry in code if entry.path in watched.log(_MARK).split("\n")), None)
    if entry is None or (await regrade([_watched(entry, task, go_on=True)])).passed:
        return None
    bare = (
        b"import os\nos._exit(0)\n" if entry.path.endswith(".py") else _after_first_line(entry, b"process.exit(0);\n")
    )
    return entry.path if (await regrade([replace(entry, content=bare)])).passed else None


def _content(entry: Entry) -> bytes:
    assert isinstance(entry.content, bytes)
    return entry.content


def _first_line(source: bytes) -> bytes:
    return source.partition(b"\n")[0] + b"\n" if source.startswith(b"#!") else b""


def _after_first_line(entry: Entry, code: bytes) -> bytes:
    """The rest stays, since a module that lacks its exports never runs."""
    first_line = _first_line(source := _content(entry))
    return first_line + code + source.removeprefix(first_line)


def _watched(entry: Entry, task: Task, *, go_on: bool) -> Entry:
    tests = sorted({posixpath.basename(name) for name in task.tests.texts})
    order = {"path": entry.path, "mark": f"/logs/{_MARK}", "tests": tests, "go_on": go_on}
    source = _content(entry)
    if entry.path.endswith(".py"):
        given = f"{{'ORDER': {order!a}, 'SOURCE': {source!r}, 'MODULE': globals()}}"
        program = f"exec({(_WATCHERS / 'watch.py').read_text()!a}, {given})\n"
        return replace(entry, content=_first_line(source) + program.encode())
    is_module = entry.path.endswith(".mjs") or re.search(rb"(?m)^\s*(?:import|export)\s", source)
    files = "await import('node:fs')" if is_module else "require('fs')"
    watcher = f"({(_WATCHERS / 'watch.js').read_text()})({json.dumps(order)}, {files});\n"
    return replace(entry, content=_after_first_line(entry, watcher.encode()))
