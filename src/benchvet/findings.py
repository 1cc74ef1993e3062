"""What a finding is."""

from typing import Literal

from benchvet.records import Record

Evidence = Literal["proven", "suspected"]
Scope = Literal["task", "runner"]
Verdict = Literal["clear", "defective", "unchecked"]


class Finding(Record):
    code: str
    evidence: Evidence
    scope: Scope = "task"
    summary: str
    fix: str
    command: str | None = None
    """Shows it again."""
    logs: str | None = None
    """The folder that holds the logs of the deciding trial."""

    @property
    def is_defect(self) -> bool:
        return self.evidence == "proven" and self.scope == "task"
