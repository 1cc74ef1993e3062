"""What the files around a trajectory say about its trial."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from benchvet.errors import UsageError
from benchvet.jobs.store import is_job
from benchvet.results.foreign import read_trial
from benchvet.runs.trial_result import TrialResult
from benchvet.tasks.loading import load_task
from benchvet.tasks.model import Task
from benchvet.traces.assignment import Assignment

_MAX_LEVELS = 7


@dataclass(frozen=True)
class Surroundings:
    assignment: Assignment
    trial: TrialResult | None

    @property
    def job(self) -> Path | None:
        """The folder of the job, if it is one of ours and counts this trial."""
        folder = Path(self.trial.folder) if self.trial and self.trial.folder else None
        return folder.parents[1] if folder and folder.parent.name == "trials" and is_job(folder.parents[1]) else None


@lru_cache(maxsize=1024)
def _task_at(path: Path) -> Task | None:
    return task if isinstance(task := load_task(path, ignore_compose=True), Task) else None


def surroundings(trajectory: Path, tasks: Mapping[str, Path]) -> Surroundings:
    """`tasks` are those that the user has named, by name."""
    folders, trial = list(trajectory.parents)[:_MAX_LEVELS], None
    if folder := next((folder for folder in folders if os.path.isfile(f"{folder}/result.json")), None):
        with suppress(UsageError):
            trial = read_trial(folder)
    guesses = [trajectory.stem, *(folder.name for folder in folders)]
    names = [trial.task] if trial else [name for guess in guesses for name in (guess, guess.partition("__")[0])]
    path = next((tasks[name] for name in names if name in tasks), None)
    if not path and len(tasks) == 1 and not trial:
        (path,) = tasks.values()
    if not path and trial and os.path.isabs(trial.task_path):
        path = Path(trial.task_path)
    is_root = trial.agent_is_root if trial else None
    if task := path and _task_at(path):
        return Surroundings(Assignment.of(task, is_root), trial)
    return Surroundings(Assignment("", name=trial.task if trial else "", is_root=is_root), trial)
