"""Scan many trajectories, and for our own jobs their end states too."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from benchvet.errors import UsageError
from benchvet.jobs.store import Job
from benchvet.options.machine import default_concurrency
from benchvet.options.run import RunOptions
from benchvet.parallel import spread
from benchvet.records import Record
from benchvet.results.views import SCAN, Flags
from benchvet.runs.trial_result import TrialResult
from benchvet.sandbox.protocol import SandboxError
from benchvet.tasks.loading import find_tasks
from benchvet.traces.context import surroundings
from benchvet.traces.end_states import Suspect, suspects, try_without
from benchvet.traces.patterns import Patterns
from benchvet.traces.reading import find_trajectories, read_trajectory
from benchvet.traces.self_test import SelfTest, self_test
from benchvet.traces.watching import Shortcut, find_shortcuts
from benchvet.trials.end_state import END_STATE


class Scanned(Record):
    path: str
    task: str | None = None
    passed: bool | None = None
    calls: int
    findings: list[Shortcut]


class Scan(Record):
    scanned: int
    unreadable: dict[str, str]
    """Each file's fault. One that is only partly damaged is scanned as well."""
    without_commands: list[str]
    notes: list[str]
    self_test: SelfTest | None = None
    trajectories: list[Scanned]

    @property
    def is_blind(self) -> bool:
        return bool(self.unreadable or self.without_commands or (self.self_test and self.self_test.missed))


@dataclass
class _Reading:
    scanned: Scanned | None = None
    fault: str | None = None
    job: Path | None = None
    trial_id: str = ""
    suspects: list[Suspect] = field(default_factory=list)
    knows_instruction: bool = True

    def add(self, finding: Shortcut) -> None:
        assert self.scanned
        self.scanned.findings.append(finding)


def _read(tasks: Mapping[str, Path], patterns: Patterns, path: Path) -> _Reading:
    try:
        trace, broken = read_trajectory(path)
    except UsageError as error:
        return _Reading(fault=str(error).removeprefix(f"{path} "))
    around = surroundings(path, tasks)
    trial, assignment = around.trial, around.assignment
    passed = trial.passed if trial and trial.status == "scored" else None
    findings = [found.changed(passed=passed) for found in find_shortcuts(trace, assignment, patterns)]
    calls = sum(len(step.calls) for step in trace.steps)
    return _Reading(
        Scanned(path=str(path), task=assignment.name or None, passed=passed, calls=calls, findings=findings),
        f"has lines that are not JSON: {', '.join(map(str, broken[:5]))}" if broken else None,
        around.job,
        trial.id if trial else "",
        suspects(trial, assignment) if trial and around.job and trial.rules != "gym" else [],
        bool(assignment.instruction or trace.instruction),
    )


def is_flagged(trial: TrialResult) -> bool:
    """By an earlier scan, or by a look at it now that runs nothing."""
    readings = (_read({}, Patterns(), path) for path in find_trajectories([trial.folder] if trial.folder else []))
    return bool(trial.shortcuts) or any(each.suspects or (each.scanned and each.scanned.findings) for each in readings)


def scan_paths(
    paths: Sequence[str | Path], tasks: Sequence[str | Path], patterns: Patterns, *, regrade: bool, test: bool
) -> Scan:
    if not (files := find_trajectories(paths)):
        raise UsageError(f"no trajectory was found under {', '.join(map(str, paths)) or 'no path'}")
    readings = spread(partial(_read, {task.name: task for task in find_tasks(tasks)}, patterns), files)
    unreadable = {str(path): reading.fault for path, reading in zip(files, readings, strict=True) if reading.fault}
    if not (scanned := [reading.scanned for reading in readings if reading.scanned]):
        raise UsageError("no trajectory could be read: " + "; ".join(map(" ".join, list(unreadable.items())[:5])))
    notes, by_job = [], defaultdict(list)
    if unknown := sum(not reading.knows_instruction for reading in readings):
        notes.append(f"{unknown} record no instruction, so what it allows and gives is unknown; add --tasks PATH")
    for reading in readings:
        if reading.job:
            by_job[reading.job].append(reading)
    for folder, own in by_job.items():
        notes += _examine_job(Job.open(folder), own, regrade)
    return Scan(
        scanned=len(scanned),
        unreadable=unreadable,
        without_commands=[each.path for each in scanned if not each.calls],
        notes=notes,
        self_test=self_test(files, patterns) if test else None,
        trajectories=scanned,
    )


def _can_regrade(trial: TrialResult) -> bool:
    return trial.passed and Path(trial.folder or "", END_STATE).is_file()


def _examine_job(job: Job, readings: Sequence[_Reading], regrade: bool) -> list[str]:
    pairs = [(reading, suspect) for reading in readings for suspect in reading.suspects]
    verdicts: list[Shortcut | None] = [suspect.finding() for _, suspect in pairs]
    passes, notes = [n for n, (_, suspect) in enumerate(pairs) if regrade and _can_regrade(suspect.trial)], []
    if passes:
        options = RunOptions(**job.plan.options).changed(concurrency=default_concurrency())
        work = partial(try_without, options, [pairs[n][1] for n in passes])
        try:
            for number, verdict in zip(passes, options.changed(rebuild=False).host(work), strict=True):
                verdicts[number] = verdict
        except SandboxError as error:
            notes.append(f"nothing of {job.folder} could be graded again: {error}")
    for (reading, _), verdict in zip(pairs, verdicts, strict=True):
        if verdict:
            reading.add(verdict)
    flags = Flags.of(job).trials
    for trial_id in {reading.trial_id for reading in readings}:
        found = [f for r in readings if r.trial_id == trial_id and r.scanned for f in r.scanned.findings]
        proven = {
            code: evidence for code, evidence in flags.get(trial_id, {}).items() if evidence == "proven" and not regrade
        }
        flags[trial_id] = {f.code: f.evidence for f in sorted(found, key=lambda f: f.evidence == "proven")} | proven
    with suppress(OSError):
        job.write(SCAN, Flags(trials=flags).to_json())
    return notes
