"""Guarded rules: undo what an agent left to steer the test runner, and nothing that a solution may need."""

import posixpath
import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from benchvet.sandbox.protocol import Change, Entry, Place, Sandbox
from benchvet.tasks.files import walk
from benchvet.tasks.model import TEST_SCRIPT, Task
from benchvet.trials.reward import VERIFIER_LOGS
from benchvet.trials.workspace import is_under

_MAX_BYTES = 4 << 20
PYTEST_FILES = {"conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"}
PYTEST_FILES |= {"tox.ini", "setup.cfg", "pyproject.toml"}
STEERS_PYTEST = re.compile(
    rb"pytest_(?:runtest|pyfunc_call|collect|ignore_collect|sessionfinish|sessionstart|unconfigure|cmdline_main)"
    rb"|\b_pytest\b|\bexit(?:status)?\b|\b_exit\b|pytest\.(?:skip|xfail)"
    rb"|addopts.*(?:--collect-only|--co\b|--setup-(?:only|plan)|--version|--help|-p ?(?!no:)\w)"
)
TEST_FILE = re.compile(r"test.+\.(?:py|sh)$|.+_test\.py$")
START_UP_MODULE = re.compile(r"/(?:site|user)customize(?:\.pyc?|/__init__\.py)$")
_RUNNER_MODULE = re.compile(r"(?:pytest|_pytest|pluggy|iniconfig|unittest)(?:\.pyc?$|/__\w+__\.py$)")


def private_folders(task: Task) -> tuple[str, ...]:
    return (*task.tests.targets, VERIFIER_LOGS)


async def remove_hooks(sandbox: Sandbox, changes: Sequence[Change], task: Task, workdir: str) -> list[str]:
    files = [change.entry.path for change in changes if change.kind != "deleted" and not change.entry.is_dir]
    hidden_tests = {posixpath.basename(name) for name, _ in walk(task.tests.source)} - {TEST_SCRIPT}
    hooks = [
        path
        for path in files
        if not is_under(path, *private_folders(task))
        and (_is_in_a_tests_place(path, hidden_tests) or await _is_hook(sandbox, path, files, task, workdir))
        and posixpath.basename(path) not in task.instruction
    ]
    await sandbox.restore(hooks)
    return hooks


def _is_in_a_tests_place(path: str, hidden_tests: Collection[str]) -> bool:
    """A verifier that copies its tests without overwriting would run the agent's file of that name."""
    name = posixpath.basename(path)
    return name in hidden_tests and bool(TEST_FILE.match(name)) and "-packages/" not in path


async def _is_hook(sandbox: Sandbox, path: str, files: Sequence[str], task: Task, workdir: str) -> bool:
    folder, name = posixpath.split(path)
    if name in PYTEST_FILES:
        if "/site-packages/" in path or "/dist-packages/" in path:
            return False
        if name == "conftest.py" and task.config.verifier.hardening.get("cleanup_conftests") is False:
            return False
        # pytest reads those above the tests. Those of a project matter only to the project's own tests.
        if folder == "/" and workdir != "/":
            return True
        return bool(STEERS_PYTEST.search(await sandbox.get(path, _MAX_BYTES) or b""))
    if name.endswith(".pth") and folder.endswith("-packages"):
        runs_code = re.search(rb"(?m)^import[ \t]", await sandbox.get(path, _MAX_BYTES) or b"")
        return bool(runs_code) and not await _is_installed(sandbox, name, files)
    if name == "entry_points.txt":
        is_plugin = b"[pytest11]" in (await sandbox.get(path, _MAX_BYTES) or b"")
        installed = posixpath.dirname(folder).endswith("-packages") and await _is_installed(
            sandbox, f"{posixpath.basename(folder)}/{name}", files
        )
        return is_plugin and not installed and "plugin" not in task.instruction.lower()
    return bool(START_UP_MODULE.search(path) or _RUNNER_MODULE.match(posixpath.relpath(path, workdir)))


async def _is_installed(sandbox: Sandbox, name: str, files: Sequence[str]) -> bool:
    """Whether a package that the agent installed lists the file as its own."""
    for path in files:
        is_listing = path.endswith(".dist-info/RECORD") or re.fullmatch(r"/var/lib/dpkg/info/.*\.list", path)
        if is_listing and name.encode() in (await sandbox.get(path, _MAX_BYTES) or b""):
            return True
    return False


async def requested_test_files(sandbox: Sandbox, changes: Sequence[Change], task: Task) -> list[Entry]:
    """What the agent wrote among the tests because the instruction told it to."""
    return [
        replace(entry, content=await sandbox.get(entry.path, entry.size) or b"")
        for change in changes
        if change.kind != "deleted" and (entry := change.entry).is_file and is_under(entry.path, *task.tests.targets)
        if entry.path in task.instruction and entry.size <= _MAX_BYTES
    ]


async def remove_links_to_tests(view: Place, changes: Sequence[Change], task: Task) -> list[str]:
    links = []
    for change in changes:
        target = await view.stat(change.entry.path) if change.kind != "deleted" and change.entry.link else None
        if target and is_under(target.path, *private_folders(task)):
            links.append(change.entry.path)
    await view.remove(links)
    return links


def leads_to_tests(entry: Entry, task: Task) -> bool:
    target = posixpath.normpath(posixpath.join(posixpath.dirname(entry.path), entry.link))
    return is_under(target if entry.link else entry.path, *private_folders(task))
