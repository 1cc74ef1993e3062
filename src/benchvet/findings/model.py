"""What a finding is."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable
from typing import Literal

from benchvet.records import Record

Certainty = Literal["proven", "suspected"]
Scope = Literal["task", "runner"]


class Location(Record):
    file: str
    """Within the task's folder."""
    line: int


class Witness(Record):
    """One of the answers or cheats that show a finding."""

    description: str
    script: str | None = None
    requirement: str | None = None


class Finding(Record):
    id: str | None = None
    """The same in every audit that finds this fault in this part of this task."""
    code: str
    evidence: Certainty
    scope: Scope = "task"
    summary: str
    fix: str
    part: str | None = None
    """The file or other part of the task that it is about."""
    requirement: str | None = None
    """The words of the task that it rests on."""
    witnesses: list[Witness] = []
    """The first is the one that was run again in an ordinary trial."""
    command: str | None = None
    """Shows it again."""
    script: str | None = None
    confirmed_on: str | None = None
    """For a fault of the runner: another task with a verifier of this shape, whose trial stands for this one's."""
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


def with_ids(task: str, findings: Iterable[Finding]) -> list[Finding]:
    """Summaries quote logs and values that vary from run to run, so they have no say."""
    identified, seen = [], Counter[str]()
    for finding in findings:
        key = json.dumps([task, finding.code, finding.scope, finding.part, finding.subjects])
        seen[key] += 1
        digest = hashlib.sha256(f"{key}{seen[key]}".encode()).hexdigest()
        identified.append(finding.changed(id=f"{finding.code}-{digest[:10]}"))
    return identified
