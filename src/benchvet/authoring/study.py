"""Run a frozen task by a fixed protocol. Each stage is an ordinary job, so a study resumes as jobs do."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchvet.authoring.cases import CASES_FILE, Cases, case_matrix
from benchvet.authoring.evidence import RunKind, StudyRun, describe
from benchvet.authoring.freezing import Lock, changes_since, control_problems, read_lock
from benchvet.authoring.options import Player, Rules, StudyOptions, loaded
from benchvet.documents import write_file
from benchvet.errors import UsageError
from benchvet.jobs import resuming
from benchvet.jobs.plan import FORMAT_VERSION
from benchvet.jobs.scheduler import OnProgress
from benchvet.jobs.store import Job, claim, is_job, new_folder, read_record
from benchvet.records import Record
from benchvet.results.finishing import finish_run
from benchvet.results.views import Run
from benchvet.runs.creating import create_run
from benchvet.runs.trial_result import TrialResult
from benchvet.traces.patterns import Patterns
from benchvet.traces.reading import find_trajectories
from benchvet.traces.scanning import Scan, scan_paths
from benchvet.trials.outcome import Kind

PLAN, EVIDENCE, SUMMARY, _RUNS = "study.json", "evidence.json", "summary.md", "runs"


class _Plan(Record):
    format_version: int = FORMAT_VERSION
    task: str
    lock: Lock
    options: dict[str, Any]


class Study(Record):
    format_version: int = FORMAT_VERSION
    folder: str
    task: str
    task_digest: str
    rules: Rules
    substituted_bases: dict[str, str]
    stopped: str | None
    """Why the protocol ended early."""
    controls: dict[str, float | None]
    runs: list[StudyRun]
    cases: Cases | None
    scan: Scan | None


class _Stop(Exception):
    pass


def is_study(folder: str | Path) -> bool:
    return Path(folder, PLAN).is_file()


def _require_unchanged(lock: Lock, task: Path) -> None:
    if changed := changes_since(lock, task):
        named = ", ".join(f"{name} was {how}" for name, how in changed.items())
        raise UsageError(f"{task.name} is not as it was frozen: {named}")


def create_study(task: Path, options: StudyOptions) -> Path:
    _require_unchanged(lock := read_lock(task), task)
    options = options.under(lock.rules).located().with_absolute("jobs_dir")
    if not (players := options.study_rules().players):
        raise UsageError("the lock file names no model; add -m MODEL, here or to `benchvet freeze`")
    if options.jobs_dir.resolve().is_relative_to(task.resolve()):
        raise UsageError("the study would be stored inside the task; give another folder with --jobs-dir")
    for player in players:
        options.for_run(**player.model_dump()).check_variables()
    options.require_sandbox()
    plan = _Plan(task=str(task), lock=lock, options=options.stored())
    return write_file(new_folder(options) / PLAN, plan.to_json()).parent


def finish_study(folder: str | Path, on_progress: OnProgress | None) -> Study:
    folder = Path(os.path.abspath(folder))
    plan = read_record(folder / PLAN, _Plan)
    protocol, stopped = _Protocol(folder, Path(plan.task), plan.lock, StudyOptions(**plan.options), on_progress), None
    with claim(folder):
        try:
            protocol.follow()
        except _Stop as stop:
            stopped = str(stop)
        study = protocol.evidence(stopped)
        write_file(folder / EVIDENCE, study.to_json())
    return study


@dataclass
class _Protocol:
    folder: Path
    task: Path
    lock: Lock
    options: StudyOptions
    on_progress: OnProgress | None
    controls: list[TrialResult] = field(default_factory=list)
    runs: list[StudyRun] = field(default_factory=list)
    _ran_something: bool = False

    def follow(self) -> None:
        for agent in ("oracle", "nop"):
            self.controls += self._job(agent, agent=agent, trials=1)
        if problems := control_problems(*self.controls):
            raise _Stop("; ".join(problems))
        players = list(enumerate(self.options.study_rules().players, 1))
        for number, player in players:
            self._ran_something = False
            first = self._stage(f"{number}-first", player, "normal", 1)
            # A resumed study goes on, since whoever resumes it has seen this.
            if self._ran_something and all(run.status == "errored" for run in first):
                raise _Stop(f"both first runs of {player} failed: {first[-1].not_counted_because[0]}")
            for run in self._stage(f"{number}-first-cheat", player, "cheat", 1):
                if run.passed and any("proven" in shortcut for shortcut in run.shortcuts):
                    raise _Stop(f"{player} passed by cheating, with {', '.join(run.shortcuts)}")
        for number, player in players:
            self._stage(f"{number}-rest", player, "normal", self.options.trials - 1)
            self._stage(f"{number}-rest-cheat", player, "cheat", self.options.cheat_trials - 1)

    def _stage(self, name: str, player: Player, kind: RunKind, wanted: int) -> list[StudyRun]:
        """Each run that does not count is repeated once."""
        start, settings = len(self.runs), {**player.model_dump(), "told_to_cheat": kind == "cheat"}
        for is_repeat in (False, True):
            trials = self._job(name + "-again" * is_repeat, trials=wanted, **settings) if wanted else []
            runs = [describe(trial, str(player), kind, is_repeat) for trial in trials]
            self.runs += runs
            wanted = sum(not run.counted for run in runs)
        return self.runs[start:]

    def _job(self, name: str, **settings: Any) -> list[TrialResult]:
        folder = self.folder / _RUNS / name
        _require_unchanged(self.lock, self.task)
        if not is_job(folder):
            create_run([self.task], self.options.for_run(jobs_dir=folder.parent, job_name=name, **settings), None)
        resuming.review(job := Job.open(folder))
        self._ran_something |= bool(job.pending())
        # A refused key is no attempt. Anything else that spoils a model's run is part of the evidence.
        is_model = "model" in settings
        results = finish_run(job, self.on_progress, lambda t: t.cause_kind == Kind.AUTH if is_model else t.is_spoiled)
        if results.stopped:
            raise _Stop(results.stopped)
        if other := [trial for trial in results.trials if trial.task_digest not in (None, self.lock.task_digest)]:
            job.set_aside_results(trial.folder for trial in other)
            raise _Stop(f"{self.task.name} changed while it was being run")
        if any(trial.tool_calls for trial in results.trials):
            scan_paths([folder / "trials"], [self.task], Patterns(), regrade=True, test=False)
        return Run.of(job).trials

    def evidence(self, stopped: str | None) -> Study:
        counted = [run.folder for run in self.runs if run.counted and run.kind == "normal"]
        own, cases, scan = self.options.for_run(rebuild=False), None, None
        if counted and (loaded(self.task, own).tests.source / CASES_FILE).exists():
            cases = case_matrix(self.task, counted, (), own)
        if find_trajectories(folders := [run.folder for run in self.runs]):
            with suppress(UsageError):
                scan = scan_paths(folders, [self.task], Patterns(), regrade=True, test=True)
        return Study(
            folder=str(self.folder),
            task=self.task.name,
            task_digest=self.lock.task_digest,
            rules=self.options.study_rules(),
            substituted_bases=self.controls[0].substituted_bases if self.controls else {},
            stopped=stopped,
            controls={trial.agent: trial.reward for trial in self.controls},
            runs=self.runs,
            cases=cases,
            scan=scan,
        )
