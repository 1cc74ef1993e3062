"""Stored runs, as callers see them."""

from collections.abc import Sequence
from typing import Self

from benchvet.errors import UsageError
from benchvet.jobs.runs import TrialResult
from benchvet.jobs.store import Job
from benchvet.records import Record
from benchvet.scoring.summary import Statistics, summarise


class Results(Record):
    job: str
    """The first of `jobs`."""
    jobs: list[str]
    trials: list[TrialResult]
    pending: int
    """Planned trials that have no result yet."""
    statistics: dict[str, Statistics]
    """By agent, since a control's rewards must never mix with an agent's."""

    @classmethod
    def of(cls, jobs: Sequence[Job], ks: Sequence[int]) -> Self:
        if not jobs or any(k < 1 for k in ks):
            raise UsageError("k must be 1 or more" if jobs else "name a job")
        for job in jobs:
            if job.plan.kind != "run":
                raise UsageError(f"{job.folder} is an audit; `benchvet resume` prints it again")
        trials = [trial for job in jobs for trial in job.results(TrialResult)]
        agents = dict.fromkeys(trial.agent for trial in trials)
        return cls(
            job=str(jobs[0].folder),
            jobs=[str(job.folder) for job in jobs],
            trials=trials,
            pending=sum(len(job.plan.units) for job in jobs) - len(trials),
            statistics={agent: summarise([t for t in trials if t.agent == agent], ks) for agent in agents},
        )
