"""What a job will do, written before it does any of it."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from benchvet.findings.model import Finding
from benchvet.jobs.task_filter import TaskFilter
from benchvet.records import Record
from benchvet.trials.skills import Arm

FORMAT_VERSION = 2
JobKind = Literal["run", "audit"]


class Unit(Record):
    """One piece of work with one result: a trial of a run, or a task of an audit."""

    id: str
    path: str
    row: int = 1
    """Which task of the file, in a gym."""
    attempt: int = 1
    skills: Arm = "with"
    findings: list[Finding] = []
    """For an audit, what only the whole set of tasks shows."""


class Plan(Record):
    format_version: int = FORMAT_VERSION
    kind: JobKind
    is_gym: bool = False
    benchvet_version: str = Field(default_factory=lambda: version("benchvet"))
    created_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    options: dict[str, Any]
    units: list[Unit]
    notes: list[str] = []
    screening: TaskFilter | None = None
    """What the audit that the run was given says of its tasks."""
    regrades: str | None = None
    """The job whose end states this one grades again."""


def make_units(tasks: Sequence[Path], attempts: int, arms: Sequence[Arm] = ("with",)) -> list[Unit]:
    """The arms take turns, and turns at going first, so that a provider's bad hour hits both alike."""
    units, seen = [], Counter[str]()
    for number, task in enumerate(tasks):
        name = re.sub(r"[^\w.-]", "_", task.name, flags=re.ASCII).lstrip(".")[:100]
        for attempt in range(1, attempts + 1):
            seen[name.lower()] += 1
            for arm in arms if (number + attempt) % 2 else arms[::-1]:
                unit_id = f"{name}__{seen[name.lower()]}" + f"__{arm}" * (len(arms) > 1)
                units.append(Unit(id=unit_id, path=str(task), attempt=attempt, skills=arm))
    return units
