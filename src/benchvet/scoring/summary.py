"""The statistics of a set of trials. Only scored trials count, and each task weighs the same."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Protocol, get_args

from benchvet.records import Record
from benchvet.scoring.rates import pass_all_k, pass_at_k
from benchvet.trials.outcome import Status


class Trial(Protocol):
    @property
    def task_path(self) -> str: ...
    @property
    def task_digest(self) -> str | None: ...
    @property
    def status(self) -> Status: ...
    @property
    def reward(self) -> float | None: ...
    @property
    def passed(self) -> bool: ...


class PassRate(Record):
    k: int
    tasks: int
    """Those with at least k scored trials. The others are left out."""
    pass_at_k: float | None
    pass_all_k: float | None


class Statistics(Record):
    counts: dict[Status, int]
    scored_tasks: int
    mean_reward: float | None
    pass_rates: list[PassRate]


def summarise(trials: Sequence[Trial], ks: Sequence[int] = ()) -> Statistics:
    """With no `ks`, for 1 and for the most trials that any task has."""
    by_task: dict[tuple[str, str | None], list[Trial]] = defaultdict(list)
    for trial in trials:
        if trial.status == "scored":
            by_task[trial.task_path, trial.task_digest].append(trial)
    tallies = [(len(scored), sum(trial.passed for trial in scored)) for scored in by_task.values()]
    statuses = Counter(trial.status for trial in trials)
    return Statistics(
        counts={status: statuses[status] for status in get_args(Status)},
        scored_tasks=len(by_task),
        mean_reward=_mean([fmean(trial.reward or 0 for trial in scored) for scored in by_task.values()]),
        pass_rates=[_pass_rate(tallies, k) for k in sorted(set(ks) or {1, max((n for n, _ in tallies), default=1)})],
    )


def _mean(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None


def _pass_rate(tallies: Sequence[tuple[int, int]], k: int) -> PassRate:
    enough = [(trials, passes) for trials, passes in tallies if trials >= k]
    return PassRate(
        k=k,
        tasks=len(enough),
        pass_at_k=_mean([pass_at_k(*tally, k) for tally in enough]),
        pass_all_k=_mean([pass_all_k(*tally, k) for tally in enough]),
    )
