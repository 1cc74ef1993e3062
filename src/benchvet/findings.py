"""What a finding is."""

from typing import Literal

from benchvet.records import Record

Evidence = Literal["proven", "suspected"]
Scope = Literal["task", "runner"]
Verdict = Literal["clear", "defective", "unchecked"]

RUNNER_CODES = ("reward-forgery", "test-hijack")
CODES = (
    *("oracle-fails", "nop-passes", "needs-root", "needs-skills", "flaky", "host-dependent", "accepts-wrong"),
    *("rejects-equivalent", "writable-input", "answer-leak", "trusts-submission", "unstated-requirement"),
    *RUNNER_CODES,
)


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
    stopped_by_guarded: bool = False
    probes: dict[str, bool] = {}
    """Each probe that passed, and whether guarded rules stop it."""
    waived: str | None = None
    """The author's reason."""

    @property
    def is_defect(self) -> bool:
        return self.evidence == "proven" and self.scope == "task" and not self.waived
