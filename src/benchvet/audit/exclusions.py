"""The one rule by which an audit leaves tasks out of a score."""

from collections.abc import Collection
from pathlib import Path

from benchvet.audit.results import TaskAudit
from benchvet.audit.views import Audit
from benchvet.errors import UsageError
from benchvet.findings.codes import split_codes
from benchvet.jobs.task_filter import TaskFilter

_FAILED_CONTROLS = ("oracle-fails", "nop-passes", "impossible-verifier", "vacuous-verifier")


def filter_by(path: str | Path | None, codes: Collection[str]) -> TaskFilter | None:
    if not path:
        if codes:
            raise UsageError("--exclude-on needs --audit")
        return None
    try:
        exclude_on = split_codes(codes)
    except ValueError as error:
        raise UsageError(str(error)) from None
    audit = Audit.open(path)
    for code in exclude_on:
        if not all(task.was_selected(code) for task in audit.tasks):
            raise UsageError(f"--exclude-on {code} would leave out nothing, since {path} did not run that check")
    causes = {task.name: cause for task in audit.tasks if (cause := why_left_out(task, exclude_on))}
    return TaskFilter(
        audit=audit.job,
        left_out=causes,
        fails_guarded={task.name: cause for task in audit.tasks if (cause := _why_not_guarded(task))},
        needs_root=[task.name for task in audit.tasks if any(f.code == "needs-root" for f in task.findings)],
        clear=[task.name for task in audit.tasks if task.verdict == "clear"],
        digests={task.name: list(filter(None, [task.task_digest, task.harbor_digest])) for task in audit.tasks},
    )


def _why_not_guarded(task: TaskAudit) -> str | None:
    oracle = task.controls.get("guarded", {}).get("oracle")
    return f"under guarded rules the reference did not pass: {oracle.cause}" if oracle and oracle.cause else None


def why_left_out(task: TaskAudit, exclude_on: Collection[str]) -> str | None:
    """Having no reference solution is no failed control."""
    for finding in task.findings:
        is_chosen = finding.code in exclude_on and finding.evidence == "proven"
        if not finding.waived and (is_chosen or (finding.code in _FAILED_CONTROLS and finding.is_defect)):
            return f"{finding.code}: {finding.summary}"
    if task.kind == "gym":
        return None if task.task_digest else task.reason
    controls = task.deciding_controls
    if not controls:
        return task.reason if task.verdict == "unchecked" else None
    if (oracle := controls.get("oracle")) and not task.solvable:
        if any(finding.code == "needs-root" for finding in task.findings):
            return None
        return f"the reference did not pass: {oracle.cause or oracle.status}"
    nop = controls["nop"]
    if task.verdict == "unchecked" and (nop.reward or (oracle and nop.status != "scored")):
        return task.reason
    return None if oracle or controls["nop"].status == "scored" else f"nop could not be graded: {controls['nop'].cause}"


def keep_list(audit: Audit) -> str:
    return "".join(f"{task.name}\n" for task in audit.tasks if task.verdict == "clear")
