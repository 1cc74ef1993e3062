"""Findings that a task's author accepts, with a reason, under [metadata.benchvet.waive]."""

from collections.abc import Sequence

from benchvet.findings.codes import CODES, unknown_code
from benchvet.findings.model import Finding
from benchvet.tasks.model import Task


def apply_waivers(task: Task, findings: Sequence[Finding]) -> tuple[list[Finding], list[str]]:
    """Also gives notes on the waivers that have no effect."""
    section = task.config.metadata.get("benchvet", {})
    waivers = section.get("waive", {}) if isinstance(section, dict) else None
    if not isinstance(waivers, dict):
        return list(findings), ["nothing is waived: metadata.benchvet.waive must map each code to a reason"]
    reasons, notes = {}, []
    for code, reason in waivers.items():
        if code not in CODES:
            notes.append(f"a waiver has no effect: {unknown_code(str(code))}")
        elif not (isinstance(reason, str) and reason.strip()):
            notes.append(f"the waiver of {code} has no effect: it gives no reason")
        elif all(finding.code != code for finding in findings):
            notes.append(f"{code} is waived, but was not found")
        else:
            reasons[code] = reason.strip()
    return [finding.changed(waived=reasons.get(finding.code)) for finding in findings], notes
