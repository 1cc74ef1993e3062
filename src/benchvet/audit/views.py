"""A stored audit, as callers see it."""

import random
from collections import Counter, defaultdict
from typing import Self, get_args

from benchvet.audit.results import TaskAudit
from benchvet.findings import Verdict
from benchvet.jobs.store import Job
from benchvet.records import Record

_SAMPLE_SIZE = 10


class Audit(Record):
    job: str
    counts: dict[Verdict, int]
    runner_findings: dict[str, list[str]]
    """The tasks that have each finding of scope `runner`."""
    sample_to_read: list[str]
    """Some of the trials that stood in for solutions. A cheat among them would make its task look sound."""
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
        trials = [task.reference_trial for task in tasks if task.reference_trial]
        sample = sorted(random.Random(0).sample(trials, min(len(trials), _SAMPLE_SIZE)))
        return cls(job=str(job.folder), counts=counts, runner_findings=shared, sample_to_read=sample, tasks=tasks)
