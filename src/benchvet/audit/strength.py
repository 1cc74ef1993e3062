"""How hard a verifier is to fool, and what each of its tests adds to that."""

from collections.abc import Sequence

from benchvet.audit.evidence.trace import Trace
from benchvet.audit.results import Strength
from benchvet.findings.rules import WrongAnswer


def strength_of(answers: Sequence[WrongAnswer], trace: Trace) -> Strength | None:
    if not answers:
        return None
    sole_catches: dict[str, list[str]] = {test.name: [] for test in trace.tests if test.status == "passed"}
    for answer in answers:
        for test in answer.caught_by:
            sole_catches.setdefault(test, [])
        if answer.is_refused and len(answer.caught_by) == 1:
            sole_catches[answer.caught_by[0]].append(answer.description)
    return Strength(
        tried=len(answers),
        refused=sum(answer.is_refused for answer in answers),
        only_caught_by={test: sorted(caught) for test, caught in sole_catches.items()},
    )
