"""A stored audit, as callers see it."""

from collections import Counter, defaultdict
from typing import Self, get_args

from benchvet.audit.results import TaskAudit
from benchvet.findings import Verdict
from benchvet.jobs.store import Job
from benchvet.records import Record


class Audit(Record):
    job: str
    counts: dict[Verdict, int]
    runner_findings: dict[str, list[str]]
    """The tasks that have each finding of scope `runner`."""
    tasks: list[TaskAudit]

    @classmethod
    def of(cls, job: Job) -> Self:
        tasks = job.results(TaskAudit)
        verdicts = Counter(task.verdict for task in tasks)
        shared = defaultdict(list)
        for task in tasks:
            for code in dict.fromkeys(finding.code for finding in task.findings if finding.scope == "runner"):
                shared[code].append(task.name)
        counts = {verdict: verdicts[verdict] for verdict in get_args(Verdict)}
        return cls(job=str(job.folder), counts=counts, runner_findings=shared, tasks=tasks)
