"""What has changed between two audits."""

from collections import Counter

from benchvet.audit.results import TaskAudit
from benchvet.findings.model import Finding
from benchvet.records import Record


class ChangedFinding(Record):
    task: str
    finding: Finding


class AuditChanges(Record):
    new: list[ChangedFinding]
    fixed: list[ChangedFinding]
    not_checked_again: list[ChangedFinding]
    """Gone, but only because their task or check did not run."""
    verdicts: dict[str, tuple[str | None, str | None]]
    """Those that differ. None stands for a task that the audit did not have."""


def _keys(task: TaskAudit | None) -> Counter[tuple[str, str, str]]:
    """Summaries quote logs and values that vary from run to run, so they can't tell findings apart."""
    return Counter((f.code, f.scope, f.evidence) for f in (task.findings if task else ()) if not f.waived)


def _beyond(task: TaskAudit, other: TaskAudit | None) -> list[ChangedFinding]:
    known, extra = _keys(other), []
    for finding in task.findings:
        key = (finding.code, finding.scope, finding.evidence)
        # What was proven on one side and is only suspected on the other is no new suspicion.
        if not finding.waived and not known[key] and not known[(*key[:2], "proven")]:
            extra.append(ChangedFinding(task=task.name, finding=finding))
    return extra


def _was_checked(task: TaskAudit | None, code: str) -> bool:
    return task is not None and task.was_checked(code)


def compare_audits(before: list[TaskAudit], after: list[TaskAudit]) -> AuditChanges:
    old, new = ({task.name: task for task in tasks} for tasks in (before, after))
    gone = [item for task in before for item in _beyond(task, new.get(task.name))]
    verdicts = {name: (_verdict(old.get(name)), _verdict(new.get(name))) for name in old | new}
    return AuditChanges(
        new=[item for task in after for item in _beyond(task, old.get(task.name))],
        fixed=[item for item in gone if _was_checked(new.get(item.task), item.finding.code)],
        not_checked_again=[item for item in gone if not _was_checked(new.get(item.task), item.finding.code)],
        verdicts={name: pair for name, pair in verdicts.items() if pair[0] != pair[1]},
    )


def _verdict(task: TaskAudit | None) -> str | None:
    return task.verdict if task else None
