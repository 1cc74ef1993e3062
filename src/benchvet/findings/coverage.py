"""How much of its work a check did."""

from collections.abc import Iterable
from typing import Literal

from benchvet.records import Record

State = Literal["complete", "partial", "failed", "not-applicable", "not-selected", "unknown"]
_WORST_FIRST: tuple[State, ...] = ("failed", "partial", "not-applicable")


class Coverage(Record):
    state: State
    reason: str | None = None


COMPLETE = Coverage(state="complete")
NOT_SELECTED = Coverage(state="not-selected", reason="not selected")
UNKNOWN = Coverage(state="unknown", reason="the audit was stored before coverage was recorded")


def partial(reason: str) -> Coverage:
    """Cut short, after every requested part had met a gross variant."""
    return Coverage(state="partial", reason=reason)


def failed(reason: str) -> Coverage:
    """Crashed, could not reach a requested part, or was cut short before that."""
    return Coverage(state="failed", reason=reason)


def not_applicable(reason: str) -> Coverage:
    return Coverage(state="not-applicable", reason=reason)


def worst(gaps: Iterable[Coverage]) -> Coverage:
    """With the reasons of them all."""
    ordered = sorted(gaps, key=lambda gap: _WORST_FIRST.index(gap.state))
    if not ordered:
        return COMPLETE
    return ordered[0].changed(reason="; ".join(dict.fromkeys(gap.reason or "" for gap in ordered)))
