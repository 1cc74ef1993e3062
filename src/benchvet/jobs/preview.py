"""What a job would do."""

from pathlib import Path
from typing import Any

from benchvet.errors import TaskError
from benchvet.options.common import Options
from benchvet.records import Record
from benchvet.tasks.checkout import Listing
from benchvet.tasks.support import calls_models, caveats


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
    left_out_because: dict[str, str]
    notes: list[str]


def preview_tasks(listing: Listing, options: Options) -> Preview:
    return Preview(
        options=options.stored(),
        tasks=[options.secrets().cut_result(_preview(path, options)) for path in listing.tasks],
        left_out=[path.name for path in listing.left_out],
        left_out_because={path.name: why for path, why in listing.left_out.items()},
        notes=listing.notes,
    )


def _preview(path: Path, options: Options) -> PreviewedTask:
    try:
        task = options.load(path)
    except TaskError as error:
        return PreviewedTask(name=path.name, path=str(path), refused=str(error))
    notes = caveats(task, has_reviewer=bool(options.reviewer)) + [calls_models(task)] * bool(task.turns)
    return PreviewedTask(name=path.name, path=str(path), has_solution=bool(task.solution), notes=notes)
