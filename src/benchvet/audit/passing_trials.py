"""Find, in a stored run, the trial that can stand in for each task's solution."""

from functools import cache
from pathlib import Path

from benchvet.jobs.store import Job
from benchvet.results.views import Run
from benchvet.runs.trial_result import TrialResult
from benchvet.traces.scanning import is_flagged
from benchvet.trials.end_state import END_STATE


@cache
def _passing(folder: Path) -> dict[str, list[tuple[TrialResult, Path]]]:
    found: dict[str, list[tuple[TrialResult, Path]]] = {}
    for trial in Run.of(Job.open(folder)).trials:
        if trial.passed and trial.folder and Path(trial.folder, END_STATE).is_file():
            found.setdefault(trial.task, []).append((trial, Path(trial.folder)))
    return found


def passing_trial(job: Path, name: str, digest: str | None) -> Path | None:
    """The folder of one that shows no shortcut, from this very version of the task if there is such a trial."""
    trials = sorted(_passing(job).get(name, []), key=lambda item: item[0].task_digest != digest)
    return next((folder for trial, folder in trials if not is_flagged(trial)), None)
