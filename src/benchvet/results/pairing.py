"""Compare two sets of trials task by task."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from benchvet.options.run import Timeouts
from benchvet.records import Record
from benchvet.results.rates import Rate, paired_difference, rate
from benchvet.results.summary import Trial, counted_by_task, mean_reward, share_passed, shares_with_left_out


class Pair(Record):
    task: str
    a: float
    b: float
    """The share of its trials that passed on each side."""


class Pairing(Record):
    difference: Rate | None
    """B's pass rate less A's, over the tasks that count on both sides."""
    difference_with_left_out: Rate | None
    """Over the tasks that both ran, with every trial that does not count taken as a failure."""
    reward_difference: Rate | None
    a: Rate | None
    b: Rate | None
    pairs: list[Pair]
    gained: list[str]
    lost: list[str]
    unpaired: list[str]


def _by_name(trials: Iterable[Trial], timeouts: Timeouts) -> dict[str, list[Trial]]:
    named = defaultdict[str, list[Trial]](list)
    for (name, _), own in counted_by_task(trials, timeouts).items():
        named[name] += own
    return named


def pair_up(first: Sequence[Trial], second: Sequence[Trial], timeouts: Timeouts) -> Pairing:
    a, b = _by_name(first, timeouts), _by_name(second, timeouts)
    pairs = [Pair(task=name, a=share_passed(a[name]), b=share_passed(b[name])) for name in a if name in b]
    every_a, every_b = (
        {name: share for (name, _), share in shares_with_left_out(side, timeouts).items()} for side in (first, second)
    )
    return Pairing(
        difference_with_left_out=paired_difference([every_b[n] - every_a[n] for n in every_a if n in every_b]),
        difference=paired_difference([pair.b - pair.a for pair in pairs]),
        reward_difference=paired_difference([mean_reward(b[pair.task]) - mean_reward(a[pair.task]) for pair in pairs]),
        a=rate([pair.a for pair in pairs]),
        b=rate([pair.b for pair in pairs]),
        pairs=pairs,
        gained=[pair.task for pair in pairs if pair.b > pair.a],
        lost=[pair.task for pair in pairs if pair.b < pair.a],
        unpaired=sorted({trial.task for trial in (*first, *second)} - {pair.task for pair in pairs}),
    )
