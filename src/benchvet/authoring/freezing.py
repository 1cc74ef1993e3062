"""Fix a task's files and a study's rules in a lock file."""

import hashlib
import os
import stat
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from pydantic import Field

from benchvet.authoring.options import Rules, StudyOptions, loaded
from benchvet.documents import write_file
from benchvet.errors import UsageError
from benchvet.jobs.plan import FORMAT_VERSION
from benchvet.jobs.scheduler import OnProgress
from benchvet.jobs.store import read_record
from benchvet.records import Record
from benchvet.results.finishing import finish_run
from benchvet.runs.creating import create_run
from benchvet.runs.trial_result import TrialResult
from benchvet.tasks import files
from benchvet.trials.outcome import Kind


class Lock(Record):
    format_version: int = FORMAT_VERSION
    benchvet_version: str = Field(default_factory=lambda: version("benchvet"))
    frozen_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    task_digest: str
    substituted_bases: dict[str, str]
    """Those that the controls ran on."""
    rules: Rules
    files: dict[str, str]


class Freeze(Record):
    lock_file: str
    holds: bool
    """Whether the task is now frozen, and as it was frozen."""
    problems: list[str] = []
    changed_files: dict[str, str] = {}
    """Each as `changed`, `added` or `removed`."""
    lock: Lock | None = None


def checksums(task: Path) -> dict[str, str]:
    found = {}
    for name, status in sorted(files.walk(task), key=lambda entry: entry[0]):
        if stat.S_ISLNK(status.st_mode):
            found[name] = f"link:{os.readlink(task / name)}"
        elif stat.S_ISREG(status.st_mode) and name != files.LOCK_FILE:
            with (task / name).open("rb") as file:
                found[name] = f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"
            found[name] += " executable" * bool(status.st_mode & stat.S_IXUSR)
    # A name that is not UTF-8 must read back as it was written.
    return {os.fsencode(name).decode(errors="backslashreplace"): checksum for name, checksum in found.items()}


def changes_since(lock: Lock, task: Path) -> dict[str, str]:
    before, now = lock.files, checksums(task)
    return {
        name: "added" if name not in before else "removed" if name not in now else "changed"
        for name in sorted(before.keys() | now.keys())
        if before.get(name) != now.get(name)
    }


def read_lock(task: Path) -> Lock:
    if not (task / files.LOCK_FILE).exists():
        raise UsageError(f"{task} is not frozen: it has no {files.LOCK_FILE}; run `benchvet freeze` first")
    return read_record(task / files.LOCK_FILE, Lock)


def check(task: Path) -> Freeze:
    changed = changes_since(lock := read_lock(task), task)
    return Freeze(lock_file=str(task / files.LOCK_FILE), holds=not changed, changed_files=changed, lock=lock)


def control_problems(oracle: TrialResult, nop: TrialResult) -> list[str]:
    def ending(trial: TrialResult) -> str:
        return (trial.status if trial.reward is None else f"reward {trial.reward:g}") + f" ({trial.cause})" * bool(
            trial.cause
        )

    # A review's quality may be below the full reward, so passing is what counts.
    earns_nothing = nop.cause_kind == Kind.NO_REWARD or (nop.reward is not None and nop.reward <= 0)
    problems = [f"the oracle must score full marks, and ends with {ending(oracle)}"] * (not oracle.passed)
    return problems + [f"nop must score nothing, and ends with {ending(nop)}"] * (not earns_nothing)


def freeze(task: Path, options: StudyOptions, on_progress: OnProgress | None) -> Freeze:
    rules, lock_file = options.study_rules(), task / files.LOCK_FILE
    loaded(task, options)
    if options.jobs_dir.expanduser().resolve().is_relative_to(task.resolve()):
        raise UsageError("the controls would be stored inside the task; give another folder with --jobs-dir")
    lock = Lock(task_digest=files.digest(task), substituted_bases={}, rules=rules, files=checksums(task))
    controls = []
    for agent in ("oracle", "nop"):
        own = options.for_run(agent=agent, trials=1, job_name=options.job_name and f"{options.job_name}-{agent}")
        results = finish_run(create_run([task], own, None), on_progress)
        if not results.trials:
            raise UsageError(f"{agent} could not be run, because {results.stopped}")
        controls += results.trials
    problems = control_problems(*controls)
    problems += [f"{name} was {how} while the controls ran" for name, how in changes_since(lock, task).items()]
    if problems:
        return Freeze(lock_file=str(lock_file), holds=False, problems=problems)
    lock = lock.changed(substituted_bases={old: Path(new).name for old, new in controls[0].substituted_bases.items()})
    lock_file.unlink(missing_ok=True)
    write_file(lock_file, lock.to_json() + b"\n")
    return Freeze(lock_file=str(lock_file), holds=True, lock=lock)
