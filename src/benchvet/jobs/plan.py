"""What a job will do, written before it does any of it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from benchvet.errors import UsageError
from benchvet.jobs.options import Options
from benchvet.records import Record
from benchvet.tasks.loading import find_tasks

FORMAT_VERSION = 1


class Unit(Record):
    """One piece of work with one result: a trial of a run, or a task of an audit."""

    id: str
    path: str
    attempt: int = 1


class Plan(Record):
    format_version: int = FORMAT_VERSION
    kind: Literal["run", "audit"]
    benchvet_version: str = Field(default_factory=lambda: version("benchvet"))
    created_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    options: dict[str, Any]
    units: list[Unit]


def select_tasks(paths: Iterable[str | Path], options: Options) -> tuple[list[Path], list[Path]]:
    """The tasks that the filters leave in, and those that they leave out."""
    found = find_tasks(paths)
    if not found:
        raise UsageError("name a task, or a folder of tasks")

    def matches(task: Path, globs: Sequence[str]) -> bool:
        return any(fnmatchcase(task.name, glob) for glob in globs)

    chosen = [task for task in found if matches(task, options.include or ["*"]) and not matches(task, options.exclude)]
    if not chosen:
        raise UsageError(f"the filters leave none of the {len(found)} tasks")
    kept = dict.fromkeys(chosen[: options.max_tasks])
    return list(kept), [task for task in found if task not in kept]


def make_units(tasks: Sequence[Path], attempts: int) -> list[Unit]:
    units, seen = [], Counter[str]()
    for task in tasks:
        name = re.sub(r"[^\w.-]", "_", task.name, flags=re.ASCII).lstrip(".")[:100]
        for attempt in range(1, attempts + 1):
            seen[name.lower()] += 1
            units.append(Unit(id=f"{name}__{seen[name.lower()]}", path=str(task), attempt=attempt))
    return units
