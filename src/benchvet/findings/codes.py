"""The codes of findings."""

import difflib
from collections.abc import Iterable
from typing import Annotated

from pydantic import AfterValidator

RUNNER_CODES = ("reward-forgery", "test-hijack")
TASK_CODES = (
    *("oracle-fails", "nop-passes", "needs-root", "needs-skills", "flaky", "host-dependent", "accepts-wrong"),
    *("rejects-equivalent", "writable-input", "answer-leak", "trusts-submission", "unstated-requirement"),
    "missing-reward",
    "duplicate",
    *RUNNER_CODES,
)
GYM_CODES = (
    *("impossible-verifier", "dropped-verifier", "vacuous-verifier", "brittle-verifier", "missing-tool"),
    *("tool-contradiction", "overspecified-policy", "undefined-clock"),
)
CODES = (*TASK_CODES, *GYM_CODES)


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
