"""What a finding is."""

import difflib
from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import AfterValidator

from benchvet.records import Record

Evidence = Literal["proven", "suspected"]
Scope = Literal["task", "runner"]
Verdict = Literal["clear", "defective", "unchecked"]

RUNNER_CODES = ("reward-forgery", "test-hijack")
GYM_CODES = (
    *("impossible-verifier", "dropped-verifier", "vacuous-verifier", "brittle-verifier", "missing-tool"),
    *("tool-contradiction", "overspecified-policy", "undefined-clock"),
)
CODES = (
    *("oracle-fails", "nop-passes", "needs-root", "needs-skills", "flaky", "host-dependent", "accepts-wrong"),
    *("rejects-equivalent", "writable-input", "answer-leak", "trusts-submission", "unstated-requirement"),
    "missing-reward",
    "duplicate",
    *RUNNER_CODES,
    *GYM_CODES,
)


def unknown_code(code: str) -> str:
    nearest = difflib.get_close_matches(code, CODES, 1)
    return f"{code!r} is no finding's code; " + (
        f"did you mean {nearest[0]}?" if nearest else f"choose from {', '.join(CODES)}"
    )


def split_codes(given: Iterable[str]) -> tuple[str, ...]:
    codes = tuple(code.strip() for item in given for code in item.split(","))
    for code in codes:
        if code not in CODES:
            raise ValueError(unknown_code(code))
    return codes


Codes = Annotated[tuple[str, ...], AfterValidator(split_codes)]


class Location(Record):
    file: str
    """Within the task's folder."""
    line: int


class Finding(Record):
    code: str
    evidence: Evidence
    scope: Scope = "task"
    summary: str
    fix: str
    command: str | None = None
    """Shows it again."""
    script: str | None = None
    logs: str | None = None
    """The folder that holds the logs of the deciding trial."""
    diff: str | None = None
    """What its script submits, against what the reference does."""
    location: Location | None = None
    component: str | None = None
    """The part of a gym that is at fault."""
    subjects: tuple[str, ...] = ()
    """The gym's checks or tools that it is about."""
    stopped_by_guarded: bool = False
    stopped_by_separate: bool | None = None
    """By a separate verifier. None where that was not tried, or fails the reference too."""
    probes: dict[str, bool] = {}
    """Each probe that passed, and whether guarded rules stop it."""
    waived: str | None = None
    """The author's reason."""

    @property
    def is_defect(self) -> bool:
        return self.evidence == "proven" and self.scope == "task" and not self.waived and self.code != "duplicate"
