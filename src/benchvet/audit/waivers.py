"""Findings that a task's author accepts, with a reason, under [metadata.benchvet.waive]."""

from benchvet.audit.subject import Case
from benchvet.findings import CODES, Finding, unknown_code


def apply_waivers(case: Case, findings: list[Finding]) -> list[Finding]:
    section = case.task.config.metadata.get("benchvet", {})
    waivers = section.get("waive", {}) if isinstance(section, dict) else None
    if not isinstance(waivers, dict):
        case.notes.append("nothing is waived: metadata.benchvet.waive must map each code to a reason")
        return findings
    reasons = {}
    for code, reason in waivers.items():
        if code not in CODES:
            case.notes.append(f"a waiver has no effect: {unknown_code(str(code))}")
        elif not (isinstance(reason, str) and reason.strip()):
            case.notes.append(f"the waiver of {code} has no effect: it gives no reason")
        elif all(finding.code != code for finding in findings):
            case.notes.append(f"{code} is waived, but was not found")
        else:
            reasons[code] = reason.strip()
    return [finding.changed(waived=reasons.get(finding.code)) for finding in findings]
