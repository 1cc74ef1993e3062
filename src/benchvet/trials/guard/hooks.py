"""Undo the files through which an agent's code would run inside the test runner."""

import posixpath
import re
from collections.abc import Collection
from dataclasses import replace

from benchvet.tasks.files import walk
from benchvet.tasks.model import TEST_SCRIPT, Task
from benchvet.trials.guard.inspection import Inspection
from benchvet.trials.guard.private import private_folders
from benchvet.trials.guard.pytest_files import PYTEST_FILES, without_steering
from benchvet.trials.workspace import is_under

TEST_FILE = re.compile(r"test.+\.(?:py|sh)$|.+_test\.py$")
START_UP_MODULE = re.compile(r"/(?:site|user)customize(?:\.pyc?|/__init__\.py)$")
_RUNNER_MODULE = re.compile(r"(?:pytest|_pytest|pluggy|iniconfig|unittest)(?:\.pyc?$|/__\w+__\.py$)")


async def remove_hooks(files: Inspection, task: Task, workdir: str) -> list[str]:
    hidden_tests = {posixpath.basename(name) for name, _ in walk(task.tests.source)} - {TEST_SCRIPT}
    undone = []
    for path in files.written:
        if is_under(path, *private_folders(task)) or posixpath.basename(path) in task.instruction:
            continue
        if _is_in_a_tests_place(path, hidden_tests) or await _is_hook(files, path, task, workdir):
            await files.sandbox.restore([path])
            undone.append(path)
        elif _is_read_by_pytest(path, task) and await _remove_steering(files, path):
            undone.append(f"steering of pytest in {path}")
    return undone


def _is_in_a_tests_place(path: str, hidden_tests: Collection[str]) -> bool:
    """A verifier that copies its tests without overwriting would run the agent's file of that name."""
    name = posixpath.basename(path)
    return name in hidden_tests and bool(TEST_FILE.match(name)) and "-packages/" not in path


def _is_read_by_pytest(path: str, task: Task) -> bool:
    name = posixpath.basename(path)
    is_spared = name == "conftest.py" and task.config.verifier.hardening.get("cleanup_conftests") is False
    return name in PYTEST_FILES and "-packages/" not in path and not is_spared


async def _remove_steering(files: Inspection, path: str) -> bool:
    before, now = (data.decode(errors="surrogateescape") for data in (await files.before(path), await files.now(path)))
    cleaned = without_steering(posixpath.basename(path), before, now)
    if cleaned != now and (entry := await files.sandbox.stat(path)):
        await files.sandbox.put([replace(entry, path=path, content=cleaned.encode(errors="surrogateescape"))])
    return cleaned != now


async def _is_hook(files: Inspection, path: str, task: Task, workdir: str) -> bool:
    folder, name = posixpath.split(path)
    if name in PYTEST_FILES:
        # pytest reads those above the tests, and no project's own lie there.
        return folder == "/" and workdir != "/" and _is_read_by_pytest(path, task)
    if name.endswith(".pth") and folder.endswith("-packages"):
        return bool(re.search(rb"(?m)^import[ \t]", await files.now(path))) and await files.is_agents_own(path)
    if name == "entry_points.txt":
        if b"[pytest11]" not in await files.now(path) or "plugin" in task.instruction.lower():
            return False
        return not posixpath.dirname(folder).endswith("-packages") or await files.is_agents_own(path)
    if START_UP_MODULE.search(path):
        return await files.is_agents_own(path)
    return bool(_RUNNER_MODULE.match(posixpath.relpath(path, workdir)))
