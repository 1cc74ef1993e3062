"""Estimates from counts of passes. The task is the unit: more trials of one task are no more tasks."""

from collections.abc import Sequence
from math import comb, hypot, sqrt
from statistics import NormalDist, fmean, pvariance

from benchvet.records import Record

_TAIL = 0.025


class Rate(Record):
    value: float
    low: float | None
    high: float | None
    """The 95% interval. There is none for a mean of rewards outside 0 to 1."""
    tasks: int


def _beta_quantile(a: float, b: float, share: float) -> float:
    """Where all pass or all fail it has a closed form, which spares a short command the loading of scipy."""
    if 1 in (a, b):
        return float(share ** (1 / a) if b == 1 else 1 - (1 - share) ** (1 / b))
    from scipy.special import betaincinv

    return float(betaincinv(a, b, share))


def rate(per_task: Sequence[float]) -> Rate | None:
    """Clopper-Pearson's interval. A task that passes sometimes counts as a fraction, which only errs wide."""
    if not per_task:
        return None
    if not 0 <= min(per_task) <= max(per_task) <= 1:
        return Rate(value=fmean(per_task), low=None, high=None, tasks=len(per_task))
    passes = sum(per_task)
    failures = len(per_task) - passes
    low = _beta_quantile(passes, failures + 1, _TAIL) if passes > 0 else 0
    high = _beta_quantile(passes + 1, failures, 1 - _TAIL) if failures > 0 else 1
    return Rate(value=fmean(per_task), low=low, high=high, tasks=len(per_task))


def paired_difference(per_task: Sequence[float]) -> Rate | None:
    """Bonett and Price's interval (2012), whose two added tasks keep it honest when few tasks differ."""
    if not per_task:
        return None
    bound = max(1.0, *map(abs, per_task))
    padded = [*per_task, bound, -bound]
    centre, margin = fmean(padded), NormalDist().inv_cdf(1 - _TAIL) * sqrt(pvariance(padded) / len(padded))
    low, high = max(-bound, centre - margin), min(bound, centre + margin)
    return Rate(value=fmean(per_task), low=low, high=high, tasks=len(per_task))


def unpaired_difference(first: Rate, second: Rate) -> Rate:
    """The second less the first, by Newcombe's way of combining the two intervals."""
    gap = second.value - first.value
    low = gap - hypot(second.value - (second.low or 0), (first.high or 1) - first.value)
    high = gap + hypot((second.high or 1) - second.value, first.value - (first.low or 0))
    return Rate(value=gap, low=low, high=high, tasks=first.tasks + second.tasks)


def pass_at_k(trials: int, passes: int, k: int) -> float:
    """The chance that at least one of k trials, drawn without replacement, passes."""
    return 1 - comb(trials - passes, k) / comb(trials, k)


def pass_all_k(trials: int, passes: int, k: int) -> float:
    """The chance that all k of them pass."""
    return comb(passes, k) / comb(trials, k)


def failure_rate_bound(trials: int, failures: int) -> float:
    """The one-sided 95% Clopper-Pearson upper bound."""
    return 1.0 if failures == trials else _beta_quantile(failures + 1, trials - failures, 0.95)
