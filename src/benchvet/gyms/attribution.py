"""Say whose fault each recorded failure was."""

from collections.abc import Sequence

from benchvet.audit.results import Failure
from benchvet.findings.model import Finding
from benchvet.gyms.format.words import verb_of
from benchvet.gyms.runs.recorded import Recorded


def attribute(run: Recorded, findings: Sequence[Finding], is_fully_checked: bool) -> Failure:
    if run.crash:
        return Failure(run=run.origin, component=None, why=f"the run crashed: {run.crash[:200]}")
    explaining = sorted((found for found in findings if _explains(found, run)), key=lambda found: found.evidence)
    if explaining and explaining[0].evidence == "proven":
        return Failure(run=run.origin, component=explaining[0].component, why=explaining[0].summary)
    if explaining:
        return Failure(
            run=run.origin, component=None, why=f"perhaps the {explaining[0].component}: {explaining[0].summary}"
        )
    if not is_fully_checked:
        return Failure(run=run.origin, component=None, why="no finding explains it, but not every check could run")
    return Failure(run=run.origin, component="model", why=f"no finding explains {', '.join(run.failed_checks)}")


def _explains(found: Finding, run: Recorded) -> bool:
    if found.code in ("dropped-verifier", "vacuous-verifier"):
        return False
    if found.code == "tool-contradiction" and found.subjects:
        own = [call for call in run.calls if call.tool in found.subjects]
        return any(call.reply.is_error for call in own) if found.component == "tool contract" else bool(own)
    if found.code == "overspecified-policy":
        return all(verb_of(call.tool) == "read" for call in run.calls)
    return not found.subjects or bool(set(found.subjects) & set(run.failed_checks)) or found.code == "missing-tool"
