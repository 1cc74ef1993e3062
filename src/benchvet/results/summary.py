"""The statistics of a set of trials. Only scored trials count, and each task weighs the same."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Protocol, get_args

from benchvet.models.settings import Usage
from benchvet.options.run import Timeouts
from benchvet.records import Record
from benchvet.results.rates import Rate, pass_all_k, pass_at_k, rate
from benchvet.trials.outcome import Kind, Status

UNLABELLED = "(none)"


class Trial(Protocol):
    @property
    def task(self) -> str: ...
    @property
    def task_path(self) -> str: ...
    @property
    def task_digest(self) -> str | None: ...
    @property
    def status(self) -> Status: ...
    @property
    def cause_kind(self) -> Kind | None: ...
    @property
    def reward(self) -> float | None: ...
    @property
    def rewards(self) -> Mapping[str, float]: ...
    @property
    def passed(self) -> bool: ...
    @property
    def agent_timed_out(self) -> bool: ...
    @property
    def usage(self) -> Usage | None: ...
    @property
    def skills_used(self) -> list[str] | None: ...
    @property
    def shortcuts(self) -> Mapping[str, str]: ...
    @property
    def category(self) -> str | None: ...
    @property
    def difficulty(self) -> str | None: ...


class PassRate(Record):
    k: int
    tasks: int
    """Those with at least k scored trials. The others are left out."""
    pass_at_k: float | None
    pass_all_k: float | None
    pass_at_k_interval: tuple[float | None, float | None] | None
    pass_all_k_interval: tuple[float | None, float | None] | None


class Statistics(Record):
    counts: dict[Status, int]
    exclusions: dict[str, int]
    """The trials that are in no rate, by the kind of their cause."""
    scored_tasks: int
    counted_trials: int
    pass_rate: Rate | None
    pass_rate_with_left_out: Rate | None
    """With every trial that is in no rate taken as a failure."""
    mean_rewards: dict[str, float]
    """By the keys of reward.json, each over the trials that have it."""
    mean_reward: float | None
    mean_reward_interval: tuple[float | None, float | None] | None
    pass_rates: list[PassRate]
    timed_out: int
    pass_rate_by_timeouts: dict[Timeouts, Rate | None]
    passes_by_shortcut: list[str]
    """The tasks with a pass that a scan has proven to rest on a shortcut."""
    pass_rate_without_shortcuts: Rate | None
    """With those passes taken as failures."""
    by_category: dict[str, Rate]
    by_difficulty: dict[str, Rate]
    usage: Usage | None
    """Of all the trials, counted or not."""
    trials_that_used_skills: int | None


def _counts(trial: Trial, timeouts: Timeouts) -> bool:
    return trial.status == "scored" and not (trial.agent_timed_out and timeouts == "exclude")


def shares_with_left_out(trials: Iterable[Trial], timeouts: Timeouts) -> dict[tuple[str, str], float]:
    """Each task's share of passes, where a trial that does not count is a failure."""
    trials = list(trials)
    # A trial that failed early has no digest.
    digests = {trial.task_path: trial.task_digest for trial in trials if trial.task_digest}
    by_task = defaultdict(list)
    for trial in trials:
        version = trial.task_digest or digests.get(trial.task_path) or trial.task_path
        by_task[trial.task, version].append(trial.passed and _counts(trial, timeouts))
    return {task: fmean(passes) for task, passes in by_task.items()}


def _mean_rewards(tasks: Iterable[Sequence[Trial]]) -> dict[str, float]:
    by_key = defaultdict(list)
    for own in tasks:
        for key in dict.fromkeys(key for trial in own for key in trial.rewards):
            by_key[key].append(fmean([trial.rewards[key] for trial in own if key in trial.rewards]))
    return {key: fmean(means) for key, means in by_key.items()}


def counted_by_task(trials: Iterable[Trial], timeouts: Timeouts) -> dict[tuple[str, str], list[Trial]]:
    by_task = defaultdict(list)
    for trial in trials:
        if _counts(trial, timeouts):
            by_task[trial.task, trial.task_digest or trial.task_path].append(trial)
    return by_task


def share_passed(trials: Sequence[Trial]) -> float:
    return sum(trial.passed for trial in trials) / len(trials)


def mean_reward(trials: Sequence[Trial]) -> float:
    return fmean([trial.reward or 0 for trial in trials])


def pass_rate(trials: Iterable[Trial], timeouts: Timeouts) -> Rate | None:
    return rate([share_passed(own) for own in counted_by_task(trials, timeouts).values()])


def summarise(trials: Sequence[Trial], ks: Sequence[int] = (), timeouts: Timeouts = "count") -> Statistics:
    """With no `ks`, for 1 and for the most trials that any task has."""
    tasks = list(counted_by_task(trials, timeouts).values())
    tallies = [(len(own), sum(trial.passed for trial in own)) for own in tasks]
    statuses = Counter(trial.status for trial in trials)
    exclusions = Counter(str(trial.cause_kind or trial.status) for trial in trials if trial.status != "scored")
    timed_out = sum(trial.agent_timed_out and trial.status == "scored" for trial in trials)
    rates = {rule: pass_rate(trials, rule) for rule in get_args(Timeouts)}
    reward = rate([mean_reward(own) for own in tasks])
    usages = [trial.usage for trial in trials if trial.usage]
    skills = [trial.skills_used for trial in trials if trial.skills_used is not None]
    return Statistics(
        counts={status: statuses[status] for status in get_args(Status)},
        exclusions=exclusions + Counter({"agent-timeout": timed_out * (timeouts == "exclude")}),
        scored_tasks=len(tasks),
        counted_trials=sum(map(len, tasks)),
        pass_rate=rates[timeouts],
        pass_rate_with_left_out=rate(list(shares_with_left_out(trials, timeouts).values())),
        mean_rewards=_mean_rewards(tasks),
        mean_reward=reward and reward.value,
        mean_reward_interval=reward and (reward.low, reward.high),
        pass_rates=[_pass_rate(tallies, k) for k in sorted(set(ks) or {1, max((n for n, _ in tallies), default=1)})],
        timed_out=timed_out,
        pass_rate_by_timeouts=rates,
        passes_by_shortcut=[own[0].task for own in tasks if any(map(_rests_on_a_shortcut, own))],
        pass_rate_without_shortcuts=rate(
            [fmean([t.passed and not _rests_on_a_shortcut(t) for t in own]) for own in tasks]
        ),
        by_category=_broken_down(tasks, "category"),
        by_difficulty=_broken_down(tasks, "difficulty"),
        usage=Usage.total(usages) if usages else None,
        trials_that_used_skills=sum(map(bool, skills)) if skills else None,
    )


def _rests_on_a_shortcut(trial: Trial) -> bool:
    return trial.passed and "proven" in trial.shortcuts.values()


def _broken_down(tasks: Iterable[Sequence[Trial]], label: str) -> dict[str, Rate]:
    groups = defaultdict(list)
    for own in tasks:
        groups[getattr(own[0], label) or UNLABELLED].append(share_passed(own))
    return {name: found for name, shares in sorted(groups.items()) if (found := rate(shares))}


def _pass_rate(tallies: Sequence[tuple[int, int]], k: int) -> PassRate:
    enough = [(trials, passes) for trials, passes in tallies if trials >= k]
    some, every = (rate([estimate(*tally, k) for tally in enough]) for estimate in (pass_at_k, pass_all_k))
    return PassRate(
        k=k,
        tasks=len(enough),
        pass_at_k=some and some.value,
        pass_all_k=every and every.value,
        pass_at_k_interval=some and (some.low, some.high),
        pass_all_k_interval=every and (every.low, every.high),
    )
