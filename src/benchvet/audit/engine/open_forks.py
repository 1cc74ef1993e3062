"""Forks of the solved files that stay open from one question to the next, each with its tests' Python waiting."""

import re
import stat
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, cast

from benchvet import syntax
from benchvet.agents.protocol import Agent
from benchvet.sandbox.protocol import Backend, Change, Entry, Image, Sandbox, Setup
from benchvet.tasks.files import unix_script
from benchvet.tasks.model import TEST_SCRIPT, Task
from benchvet.trials.conditions import Conditions
from benchvet.trials.outcome import Outcome
from benchvet.trials.trial import run_trial

_FILES, _AT = Path(__file__).with_name("preloading"), "/benchvet/preloading"
_KINDS = {
    "pytest": re.compile(r"(?:(?:uvx|uv run|python[\d.]* -m) (?:.* )?)?pytest(?: |$)"),
    "script": re.compile(r"python[\d.]* [\w./-]+\.py(?: |$)"),
}
_MOST_CHANGES_UNDONE, _MOST_BYTES_UNDONE = 500, 32 << 20
# One failure that stays alone shows which test it is owed to. After a second there is no more to learn.
_STOP_EARLY = "--maxfail=2"


class _OpenFork:
    """A sandbox as each trial expects to find it: not yet started, and with nothing running."""

    def __init__(self, sandbox: Sandbox, closing: AsyncExitStack) -> None:
        self.sandbox, self.closing = sandbox, closing
        self._unenforced: list[str] | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self.sandbox, name)

    async def start(self, setup: Setup) -> list[str]:
        if self._unenforced is None:
            files = [path for path in _FILES.iterdir() if path.is_file()]
            await self.sandbox.put(Entry(f"{_AT}/{path.name}", stat.S_IFREG | 0o755, path) for path in files)
            self._unenforced = await self.sandbox.start(setup)
        return self._unenforced

    async def processes(self) -> frozenset[int]:
        return frozenset()

    async def undo(self) -> bool:
        """Whether its files are the fork's again."""
        changes = [change for change in await self.sandbox.diff() if not change.entry.path.startswith("/benchvet")]
        old = [change.entry for change in changes if change.kind != "added"]
        if len(changes) > _MOST_CHANGES_UNDONE or sum(entry.size for entry in old) > _MOST_BYTES_UNDONE:
            return False
        if any(entry.is_dir for entry in old):
            return False
        await self.sandbox.restore(_outermost(changes))
        return True


def _outermost(changes: list[Change]) -> Iterator[str]:
    paths = {change.entry.path for change in changes}
    return (path for path in paths if path.rpartition("/")[0] not in paths)


@dataclass
class OpenForks:
    backend: Backend
    task: Task
    fork: Image
    _idle: list[_OpenFork] = field(default_factory=list)
    _waiting_processes: int | None = None
    """How many an ordinary grading leaves. Any other number is the doing of a variant."""

    async def run(self, agent: Agent, conditions: Conditions) -> Outcome:
        script = conditions.test_script or unix_script(self.task.tests.texts.get(TEST_SCRIPT, "").encode())
        variables = dict(conditions.verifier_env)
        if "PYTEST_ADDOPTS" in variables:
            variables["PYTEST_ADDOPTS"] += f" {_STOP_EARLY}"
        conditions = replace(conditions, test_script=_preloading(script), verifier_env=variables)
        return await run_trial(cast(Backend, self), self.task, self.fork, agent, conditions)

    @asynccontextmanager
    async def open(self, image: Image) -> AsyncIterator[Sandbox]:
        if self._idle:
            fork = self._idle.pop()
        else:
            closing = AsyncExitStack()
            fork = _OpenFork(await closing.enter_async_context(self.backend.open(image)), closing)
        try:
            yield cast(Sandbox, fork)
            left = len(await fork.sandbox.processes())
            if self._waiting_processes is None:
                self._waiting_processes = left
            if left == self._waiting_processes and await fork.undo():
                self._idle.append(fork)
        finally:
            if fork not in self._idle:
                await fork.closing.aclose()

    async def aclose(self) -> None:
        while self._idle:
            await self._idle.pop().closing.aclose()


def suits(task: Task, image: Image) -> bool:
    """Whether one sandbox that has only files is all that grading needs."""
    settings = task.config.environment
    is_prepared = settings.setup_commands or settings.healthcheck or image.healthcheck or image.starts_something
    return not (is_prepared or image.services or task.has_separate_verifier or task.steps or task.rubric)


def _preloading(script: bytes) -> bytes | None:
    edits = []
    for number, command in enumerate(syntax.nodes(syntax.parse("bash", script), "command")):
        words, name = " ".join(syntax.words(command)), command.child_by_field_name("name")
        kind = next((kind for kind, pattern in _KINDS.items() if pattern.match(words)), None)
        if kind and name:
            edits.append((name.start_byte, name.start_byte, f"{_AT}/preloaded.sh {number} {kind} ".encode()))
    return syntax.edited(script, edits) if "\ufffd".encode() not in script else None
