"""Results as plain titles, sentences and tables, which the terminal, Markdown and HTML each lay out."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchvet.results.rates import Rate

_MOST_NAMES = 12


@dataclass(frozen=True)
class Block:
    title: str = ""
    lines: Sequence[str] = ()
    header: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()

    def __bool__(self) -> bool:
        return bool(self.lines or self.rows)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def names(items: Sequence[str], most: int = _MOST_NAMES) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if len(items) > most else "")


def percent(rate: Rate | None) -> str:
    if rate is None:
        return "no task"
    return f"{rate.value:.1%} of {count(rate.tasks, 'task')} (95%: {rate.low:.1%} to {rate.high:.1%})"


def points(rate: Rate | None) -> str:
    if rate is None or rate.low is None or rate.high is None:
        return "no task counts on both sides"
    interval = f"95%: {100 * rate.low:+.1f} to {100 * rate.high:+.1f}"
    return f"{100 * rate.value:+.1f} points over {count(rate.tasks, 'task')} ({interval})"
