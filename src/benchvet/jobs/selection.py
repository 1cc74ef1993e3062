"""Which tasks a job takes, and why it leaves the others."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from benchvet.documents import read_ends
from benchvet.errors import UsageError
from benchvet.jobs.task_filter import TaskFilter
from benchvet.options.common import Options
from benchvet.tasks.checkout import Listing, list_tasks
from benchvet.tasks.datasets import fetch_dataset
from benchvet.tasks.files import MAX_TEXT_BYTES
from benchvet.tasks.loading import load_task
from benchvet.tasks.model import Task
from benchvet.tasks.support import calls_models


def select_tasks(paths: Iterable[str | Path], options: Options, task_filter: TaskFilter | None = None) -> Listing:
    fetched = [fetch_dataset(name, options.registry) for name in options.datasets]
    places = [*(list(paths) or options.paths), *(path for dataset in fetched for path in dataset.paths)]
    listings = [list_tasks(path, options.task_set) for path in places]
    if not listings:
        raise UsageError("name a task, or a folder of tasks")
    found = dict.fromkeys(task for listing in listings for task in listing.tasks)
    left_out = {task: why for listing in listings for task, why in listing.left_out.items() if task not in found}
    notes = [dataset.note for dataset in fetched]
    notes += [note for listing in listings for note in listing.notes]
    if left_out:
        notes.append(f"{len(left_out)} other tasks of the checkout are left out; --dry-run names them")
    chosen: list[Path] = []
    for task in found:
        why = _filtered(task, options) or (task_filter and task_filter.left_out.get(task.name))
        if why or len(chosen) == options.max_tasks:
            left_out[task] = why or f"only the first {options.max_tasks} are taken"
        else:
            chosen.append(task)
    if not chosen:
        raise UsageError(f"the filters{' and the audit' * bool(task_filter)} leave none of the {len(found)} tasks")
    return Listing(chosen, left_out, notes)


def matches(name: str, globs: Sequence[str]) -> bool:
    return any(fnmatchcase(name, glob) for glob in globs)


def _filtered(path: Path, options: Options) -> str | None:
    if not matches(path.name, options.include or ["*"]) or matches(path.name, options.exclude):
        return "its name is filtered out"
    # A task that does not load may be of the category, so it stays in to be refused aloud.
    if options.categories and isinstance(task := load_task(path, ignore_compose=True), Task):
        category = task.label("category") or ""
        if not matches(category.lower(), [glob.lower() for glob in options.categories]):
            return f"its category is {category or 'not given'}"
    return None


def model_warnings(tasks: Iterable[Path]) -> list[str]:
    """For the tasks that would call a model although the user has named none."""
    likely = (path for path in tasks if b"scenes" in read_ends(str(path / "task.md"), MAX_TEXT_BYTES))
    loaded = (load_task(path, ignore_compose=True) for path in likely)
    return [calls_models(task) for task in loaded if isinstance(task, Task) and task.turns]
