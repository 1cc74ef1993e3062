"""The one verdict of tasks and gyms."""

from collections.abc import Iterable, Mapping
from typing import Literal

from benchvet.findings.coverage import Coverage
from benchvet.findings.model import Finding

Verdict = Literal["clear", "defective", "unchecked"]


def verdict_of(
    findings: Iterable[Finding], coverage: Mapping[str, Coverage], doubt: str | None
) -> tuple[Verdict, str | None]:
    """With the reason, if it is unchecked. `doubt` is what the controls left open."""
    if any(finding.is_defect for finding in findings):
        return "defective", None
    if doubt:
        return "unchecked", doubt
    codes_by_reason: dict[str | None, list[str]] = {}
    for code, each in coverage.items():
        if each.state == "failed":
            codes_by_reason.setdefault(each.reason, []).append(code)
    if codes_by_reason:
        return "unchecked", "; ".join(
            f"{', '.join(codes)} did not finish: {reason}" for reason, codes in codes_by_reason.items()
        )
    return "clear", None
