"""Which tasks a benchmark's checkout means, and in which order."""

from dataclasses import dataclass
from pathlib import Path

from benchvet.documents import read_json
from benchvet.errors import UsageError
from benchvet.tasks.loading import find_tasks, is_task

_TASK_SETS = "integrations/agentbeats/task_sets"
_MAIN, _EXTRA = "tasks", "tasks-extra"


@dataclass(frozen=True)
class Listing:
    tasks: list[Path]
    left_out: dict[Path, str]
    notes: list[str]


def list_tasks(path: str | Path, task_set: str | None) -> Listing:
    found = find_tasks([path])
    root = Path(path).absolute()
    main, extra = (
        {t.name: t for t in found if t.parent.samefile(folder)} if folder.is_dir() else {}
        for folder in (root / _MAIN, root / _EXTRA)
    )
    sets = {file.stem: file for file in sorted((root / _TASK_SETS).glob("*.json"))}
    if task_set and task_set not in sets:
        raise UsageError(f"{path} has no task set {task_set!r} in {_TASK_SETS}; it has {', '.join(sets) or 'none'}")
    if is_task(root) or not (sets or main):
        return Listing(found, {}, [])
    if not sets:
        return Listing(list(main.values()), _others(found, list(main.values()), f"it is not in {_MAIN}/"), [])
    lists = {name: _read_ids(sets[name]) for name in ([task_set] if task_set else sets)}
    name = max(lists, key=lambda name: len(lists[name]))
    # A listed task that is missing stays in, to be refused aloud.
    tasks = [(extra | main).get(task_id, root / _MAIN / task_id) for task_id in lists[name]]
    notes = [f"the tasks and their order are those of {_TASK_SETS}/{name}.json"]
    if len(lists) > 1:
        notes[0] += f", the longest of {', '.join(lists)}; --task-set chooses another"
    if missing := [task.name for task in tasks if task not in found]:
        notes.append(f"{name}.json lists tasks that the checkout lacks: {', '.join(missing)}")
    return Listing(tasks, _others(found, tasks, f"{name}.json does not list it"), notes)


def _others(found: list[Path], chosen: list[Path], why: str) -> dict[Path, str]:
    kept = set(chosen)
    return {task: why for task in found if task not in kept}


def _read_ids(file: Path) -> list[str]:
    match read_json(file):
        case {"tasks": [_, *_] as tasks}:
            ids = [task.get("task_id") if isinstance(task, dict) else None for task in tasks]
            if all(isinstance(name, str) and name.strip(".") and "/" not in name for name in ids):
                return list(dict.fromkeys(map(str, ids)))
    raise UsageError(
        f'{file} differs from the form that benchvet knows, {{"tasks": [{{"task_id": FOLDER}}, ...]}}; '
        f"name the checkout's {_MAIN}/ folder to do without it"
    )
