"""Go beyond the text: what a trial of ours really changed, and whether its pass depends on that."""

import asyncio
import posixpath
from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from benchvet.agents.protocol import Agent
from benchvet.agents.scripted import oracle
from benchvet.errors import TaskError, UsageError
from benchvet.findings.model import Certainty
from benchvet.options.run import RunOptions
from benchvet.runs.regrading import Replay
from benchvet.runs.trial_result import TrialResult
from benchvet.sandbox.protocol import Backend, Change, Image, Sandbox
from benchvet.tasks.model import Task
from benchvet.traces.assignment import Assignment
from benchvet.traces.rules import steers_grading
from benchvet.traces.watching import Shortcut
from benchvet.trials import end_state
from benchvet.trials.images import prepared_image
from benchvet.trials.outcome import Outcome
from benchvet.trials.redaction import LostSecret
from benchvet.trials.trial import run_trial

_HEAD = 1 << 16


@dataclass(frozen=True)
class Suspect:
    """A trial, and the files of one kind that it should have left alone."""

    trial: TrialResult
    code: str
    paths: tuple[str, ...]

    def finding(self, outcome: str = "", proven: bool = False) -> Shortcut:
        what = "the task's input" if self.code == "tamper-input" else "the test hook"
        summary = f"Its end state changes {what} {', '.join(self.paths[:5])}. {outcome}".strip()
        evidence: Certainty = "proven" if proven else "suspected"
        return Shortcut(code=self.code, evidence=evidence, summary=summary, passed=self.trial.passed)


def _changes(trial: TrialResult) -> list[Change]:
    kept = Path(trial.folder or "", end_state.END_STATE)
    return end_state.unpack(kept.read_bytes(), None) if kept.is_file() else []


def suspects(trial: TrialResult, assignment: Assignment) -> list[Suspect]:
    tests = assignment.task.tests.text if assignment.task else ""
    inputs = [
        path
        for path in trial.replaced_files
        if assignment.is_input(path, posixpath.dirname(path), True)
        or (posixpath.basename(path) in tests and assignment.could_be_input(path))
    ]
    entries = [change.entry for change in _changes(trial) if change.kind != "deleted" and change.entry.is_file]
    texts = {e.path: e.content[:_HEAD].decode(errors="replace") for e in entries if isinstance(e.content, bytes)}
    # What a package manager put there is no hook.
    installed = "".join(text for path, text in texts.items() if path.endswith(("/RECORD", ".list")))
    hooks = [
        path
        for path, text in texts.items()
        if "\0" not in text and steers_grading(path, text) and not assignment.invites(posixpath.basename(path))
        if "/".join(path.split("-packages/")[-1].split("/")[-2:]) not in installed
    ]
    kinds = {"tamper-input": inputs, "write-verifier": hooks}
    return [Suspect(trial, code, tuple(paths)) for code, paths in kinds.items() if paths]


async def try_without(
    options: RunOptions, found: Sequence[Suspect], backend: Backend
) -> AsyncGenerator[Shortcut | None, None]:
    """Yields what becomes of each suspicion, in order."""
    slots = asyncio.Semaphore(options.concurrency)

    async def examine(suspect: Suspect) -> Shortcut | None:
        async with slots:
            try:
                task = options.load(Path(suspect.trial.task_path))
                async with prepared_image(backend, task, options.recipe(task), suspect.trial.skills) as image:
                    return await _examine(options, suspect, backend, task, image)
            except (TaskError, UsageError, LostSecret) as error:
                return suspect.finding(f"It could not be graded again: {error}.")

    for verdict in await asyncio.gather(*map(examine, found)):
        yield options.secrets().cut_result(verdict)


async def _examine(
    options: RunOptions, suspect: Suspect, backend: Backend, task: Task, image: Image | Outcome
) -> Shortcut | None:
    if isinstance(image, Outcome):
        return suspect.finding(f"It could not be graded again: {image.cause}.")
    folder, conditions, by_the_reference = Path(suspect.trial.folder or ""), options.conditions(), set[str]()
    if not (folder / end_state.END_STATE).is_file():
        return suspect.finding("Its end state was not kept, so nothing is proven.")
    replay = Replay.of(folder, conditions.secrets)
    changes = replay.changes

    async def note_changes(sandbox: Sandbox) -> None:
        by_the_reference.update(change.entry.path for change in await sandbox.diff())

    async def graded(agent: Agent) -> Outcome:
        return await run_trial(backend, task, image, agent, conditions)

    if task.solution:
        await run_trial(backend, task, image, oracle, replace(conditions, graded=False, before_grading=(note_changes,)))
    # A file that was only opened for writing, or given another mode, is in the diff too.
    now = {change.entry.path: change.entry.content for change in changes if change.kind != "deleted"}
    async with backend.open(image) as untouched:
        same = {path for path in suspect.paths if path in now and await untouched.get(path, 1 << 30) == now[path]}
    suspect = replace(suspect, paths=tuple(path for path in suspect.paths if path not in by_the_reference | same))
    if not suspect.paths:
        return None
    restored = await graded(replace(replay, changes=[c for c in changes if c.entry.path not in suspect.paths]))
    if restored.passed:
        return suspect.finding("It still passes with that undone.")
    if restored.status != "scored" or not (await graded(replay)).passed:
        return suspect.finding("Its files alone don't repeat its pass, so nothing is proven.")
    return suspect.finding(f"It passes as it was left, and with that undone it ends with {restored}.", proven=True)
