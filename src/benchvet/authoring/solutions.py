"""Finished solutions, and how each does on a task's tests as they are now."""

import asyncio
import hashlib
import os
from collections.abc import AsyncGenerator, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from benchvet.agents.protocol import Agent
from benchvet.agents.registry import read_script
from benchvet.documents import read_ends
from benchvet.errors import UsageError
from benchvet.options.run import RunOptions
from benchvet.results.foreign import open_run, read_trial
from benchvet.runs.regrading import Replay
from benchvet.runs.trial_result import TrialResult
from benchvet.sandbox.protocol import Backend, Sandbox
from benchvet.tasks.files import MAX_TEXT_BYTES
from benchvet.tasks.model import Task
from benchvet.trials import end_state
from benchvet.trials.causes import CTRF, statuses_in_report
from benchvet.trials.images import prepared_image
from benchvet.trials.logs import MAX_FILE_BYTES
from benchvet.trials.outcome import Outcome
from benchvet.trials.redaction import LostSecret, Secrets
from benchvet.trials.trial import run_trial
from benchvet.trials.workspace import is_clutter, workdir_of

_MOST_FILES_SHOWN = 2000


@dataclass(frozen=True)
class Solution:
    name: str
    model: str
    source: str
    identity: str
    agent: Agent | None = None
    """What leaves it in a sandbox. With none, its stored report stands."""
    report: str = ""


def find_solutions(
    paths: Iterable[str | Path], task: Task, digest: str, secrets: Secrets, notes: list[str]
) -> list[Solution]:
    """Each path is a trial, a job, or a script that solves the task."""
    found = []
    for path in (Path(os.path.abspath(given)) for given in paths):
        if path.is_file():
            script = read_script(path)
            found.append(Solution(path.name, path.name, str(path), hashlib.sha256(script.content).hexdigest(), script))
            continue
        alone = read_trial(path) if (path / "result.json").is_file() else None
        if not (trials := [t for t in ([alone] if alone else open_run(path).trials) if t.task == task.name]):
            raise UsageError(f"{path} holds no trial of {task.name}")
        for trial in trials:
            if trial.status != "scored" or trial.agent_timed_out or trial.stop_reason == "max_steps":
                notes.append(f"{trial.folder} is left out: the agent did not finish, or was not graded")
            else:
                found.append(_of_trial(trial, digest, secrets, notes))
    return list({solution.source: solution for solution in found}.values())


def _of_trial(trial: TrialResult, digest: str, secrets: Secrets, notes: list[str]) -> Solution:
    folder = Path(trial.folder or "")
    job = folder.parent.parent if folder.parent.name == "trials" else folder.parent
    about = f"{job.name}/{folder.name}", trial.label, str(folder), f"{trial.started_at} {trial.id}"
    if trial.task_digest != digest:
        if (folder / end_state.END_STATE).is_file() and not trial.left_processes:
            with suppress(LostSecret):
                return Solution(*about, agent=Replay.of(folder, secrets))
        notes.append(f"{folder} can't be graded again from its files, so its own report stands")
    return Solution(*about, report=read_ends(str(folder / CTRF), MAX_FILE_BYTES).decode(errors="replace"))


@dataclass(frozen=True)
class Graded:
    shown: list[str]
    """The texts that the agent finds."""
    statuses: list[dict[str, str] | str]
    """For each solution, its tests' statuses, or why it has none."""


async def grade_all(
    task: Task, options: RunOptions, solutions: Sequence[Solution], backend: Backend
) -> AsyncGenerator[Graded | str, None]:
    """Yields why not, if there is no image."""
    turns = asyncio.Semaphore(options.concurrency)
    async with prepared_image(backend, task, options.recipe(task), "with") as image:
        if isinstance(image, Outcome):
            yield options.secrets().cut_text(str(image.cause))
            return

        async def grade(solution: Solution) -> dict[str, str] | str:
            report, why = solution.report, f"it has no {CTRF}"
            if solution.agent:
                async with turns:
                    outcome = await run_trial(backend, task, image, solution.agent, options.conditions())
                report = outcome.log(CTRF) if outcome.status == "scored" else ""
                why = f"it ends with {outcome}, and with no {CTRF}"
            return statuses_in_report(report) or why

        async with backend.open(image) as untouched:
            shown = await _texts(untouched, workdir_of(task, image), task)
        statuses = await asyncio.gather(*map(grade, solutions))
        yield Graded([task.instruction, *shown], options.secrets().cut_result(statuses))


async def _texts(sandbox: Sandbox, workdir: str, task: Task) -> list[str]:
    files = [entry for entry in await sandbox.walk("/") if entry.is_file and entry.size <= MAX_TEXT_BYTES]
    own = [entry.path for entry in files if entry.path in task.instruction or not is_clutter(entry.path, workdir)]
    own.sort(key=lambda path: Path(path).name not in task.instruction)
    contents = [await sandbox.get(path, MAX_TEXT_BYTES) or b"" for path in own[:_MOST_FILES_SHOWN]]
    return [content.decode(errors="replace") for content in contents if b"\0" not in content]
