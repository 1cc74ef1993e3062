"""What a job would do."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from benchvet.jobs.options import Options
from benchvet.jobs.plan import select_tasks
from benchvet.records import Record
from benchvet.tasks.loading import load_task
from benchvet.tasks.model import Refusal
from benchvet.tasks.support import caveats


class PreviewedTask(Record):
    name: str
    path: str
    refused: str | None = None
    has_solution: bool = False
    notes: list[str] = []


class Preview(Record):
    options: dict[str, Any]
    tasks: list[PreviewedTask]
    left_out: list[str]


def preview_tasks(paths: Iterable[str | Path], options: Options) -> Preview:
    chosen, left_out = select_tasks(paths, options)
    return Preview(
        options=options.model_dump(mode="json"),
        tasks=[_preview(path) for path in chosen],
        left_out=[path.name for path in left_out],
    )


def _preview(path: Path) -> PreviewedTask:
    task = load_task(path)
    if isinstance(task, Refusal):
        return PreviewedTask(name=path.name, path=str(path), refused=task.reason)
    return PreviewedTask(name=path.name, path=str(path), has_solution=bool(task.solution), notes=caveats(task))
