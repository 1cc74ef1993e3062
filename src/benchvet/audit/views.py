"""A stored audit, as callers see it."""

import random
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, Self, get_args

from pydantic import ValidationError

from benchvet.audit.comparison import AuditChanges, compare_audits
from benchvet.audit.results import TaskAudit
from benchvet.audit.score import Score, score_tasks
from benchvet.documents import read_json
from benchvet.errors import UsageError, describe_invalid
from benchvet.findings.verdict import Verdict
from benchvet.jobs.plan import FORMAT_VERSION
from benchvet.jobs.store import Job, is_job
from benchvet.records import Record

BASELINE = "baseline.json"
_SAMPLE_SIZE = 10


class Audit(Record):
    job: str
    score: Score
    counts: dict[Verdict, int]
    pending: int = 0
    runner_findings: dict[str, list[str]]
    """The tasks that have each finding of scope `runner`."""
    sample_to_read: list[str]
    """Some of the trials that stood in for solutions. A cheat among them would make its task look sound."""
    since_baseline: AuditChanges | None = None
    benchvet_version: str = ""
    notes: list[str] = []
    tasks: list[TaskAudit]

    @classmethod
    def of(cls, job: Job) -> Self:
        if job.plan.kind != "audit":
            raise UsageError(f"{job.folder} is a run, not an audit")
        tasks, plan = job.results(TaskAudit), job.plan
        pending = len(plan.units) - len(tasks)
        about = {"pending": pending, "benchvet_version": plan.benchvet_version, "notes": plan.notes}
        if (job.folder / BASELINE).exists():
            seen = {task.name for task in tasks}
            before = [task for task in cls.open(job.folder / BASELINE).tasks if task.name in seen]
            about["since_baseline"] = compare_audits(before, tasks)
        return cls.over(tasks, str(job.folder), **about)

    @classmethod
    def over(cls, tasks: list[TaskAudit], job: str, **more: Any) -> Self:
        verdicts = Counter(task.verdict for task in tasks)
        shared = defaultdict(list)
        for task in tasks:
            for code in dict.fromkeys(finding.code for finding in task.findings if finding.scope == "runner"):
                shared[code].append(task.name)
        trials = [task.reference_trial for task in tasks if task.reference_trial]
        return cls(
            job=job,
            score=score_tasks(tasks),
            counts={verdict: verdicts[verdict] for verdict in get_args(Verdict)},
            runner_findings=shared,
            sample_to_read=sorted(random.Random(0).sample(trials, min(len(trials), _SAMPLE_SIZE))),
            tasks=tasks,
            **more,
        )

    @classmethod
    def open(cls, path: str | Path) -> Self:
        """An audit's folder, or a file with what `audit --json` printed."""
        if not Path(path).is_file():
            return cls.of(Job.open(path))
        match read_json(path):
            case {"tasks": list(listed), **rest}:
                try:
                    tasks = [TaskAudit.model_validate(task) for task in listed]
                except ValidationError as error:
                    raise UsageError(f"{path} is not an audit: {describe_invalid(error)[:300]}") from None
                if any(task.format_version > FORMAT_VERSION for task in tasks):
                    raise UsageError(f"{path} has a format that needs a newer benchvet")
                return cls.over(
                    tasks, str(Path(path).absolute()), benchvet_version=str(rest.get("benchvet_version", ""))
                )
        raise UsageError(f"{path} is not an audit: it has no list of tasks")

    @property
    def has_defect(self) -> bool:
        """With a baseline, only a defect that it lacks counts."""
        if self.since_baseline:
            return any(item.finding.is_defect for item in self.since_baseline.new)
        return bool(self.counts["defective"])

    @property
    def has_unchecked(self) -> bool:
        if self.since_baseline:
            return any(after == "unchecked" for _, after in self.since_baseline.verdicts.values())
        return bool(self.counts["unchecked"])


def is_audit(path: str | Path) -> bool:
    return Path(path).is_file() or (is_job(path) and Job.open(path).plan.kind == "audit")
