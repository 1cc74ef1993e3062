"""Find the tasks under some paths, and load each or say why not."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from benchvet.errors import TaskError, UsageError, describe_invalid
from benchvet.tasks import benchflow, harbor
from benchvet.tasks.files import inside
from benchvet.tasks.model import TEST_SCRIPT, Refusal, Task
from benchvet.tasks.support import unsupported

_LAYOUTS = {"task.md": benchflow.load, "task.toml": harbor.load}
# A folder with one of these was meant to be a task, so it is refused aloud and not passed over.
_TASK_MARKS = (*_LAYOUTS, "task.yaml", "instruction.md", "environment/Dockerfile", "tests/test.sh")
_MAX_DEPTH = 4


def find_tasks(paths: Iterable[str | Path]) -> list[Path]:
    found: dict[Path, None] = {}
    for given in paths:
        path = Path(os.path.abspath(given))
        if path.name in _TASK_MARKS and path.is_file():
            path = path.parent
        if not path.is_dir():
            raise UsageError(f"{given} is not a folder" if path.exists() else f"{given} does not exist")
        folders = dict.fromkeys(_task_folders(path, _MAX_DEPTH))
        if not folders:
            raise UsageError(f"{given} holds no task: a task is a folder with task.toml or task.md")
        found |= folders
    return list(found)


def is_task(folder: Path) -> bool:
    return any(os.path.lexists(folder / name) for name in _LAYOUTS)


def _task_folders(folder: Path, depth: int) -> Iterator[Path]:
    if is_task(folder) or not os.access(folder, os.R_OK | os.X_OK):
        yield folder
        return
    children = sorted(c for c in folder.iterdir() if not c.name.startswith(".") and os.path.isdir(c))
    nested = [task for child in children if depth for task in _task_folders(child, depth - 1)]
    yield from nested
    if not nested and any(os.path.lexists(folder / mark) for mark in _TASK_MARKS):
        yield folder


def read_instruction(path: Path) -> str:
    """Far quicker than loading, and it works for a task that can't be run."""
    if os.path.lexists(path / "task.md"):
        return benchflow.instruction(path)
    steps = sorted(path.glob("steps/*/instruction.md")) if not os.path.lexists(path / "instruction.md") else []
    return "\n".join(harbor.instruction(path, str(file.relative_to(path))) for file in steps) or harbor.instruction(
        path
    )


def load_task(path: Path, *, ignore_compose: bool = False) -> Task | Refusal:
    try:
        return _load(path, ignore_compose)
    except TaskError as error:
        return Refusal(path, str(error))
    except ValidationError as error:
        return Refusal(path, f"invalid settings: {describe_invalid(error)}")
    except RecursionError:
        return Refusal(path, "the settings are nested too deeply")
    except (OSError, ValueError) as error:
        return Refusal(path, f"can't be read: {error}")


def _load(path: Path, ignore_compose: bool) -> Task:
    load = next((load for name, load in _LAYOUTS.items() if os.path.lexists(path / name)), None)
    if load is None:
        if (path / "task.yaml").exists():
            raise TaskError("unsupported: Terminal-Bench 1's layout (task.yaml)")
        raise TaskError("task.toml or task.md is missing" if path.exists() else "its folder is missing")
    task = load(path)
    task = replace(task, compose_ignored=ignore_compose and bool(task.compose_file))
    if features := unsupported(task):
        raise TaskError(f"unsupported: the task needs {' and '.join(features)}")
    script = f"{task.tests.source.relative_to(path)}/{TEST_SCRIPT}"
    if not task.test_command and not inside(path, script).is_file():
        raise TaskError(f"{script} is missing")
    if not inside(path, "environment/Dockerfile").is_file() and not task.config.environment.docker_image:
        raise TaskError("environment/Dockerfile is missing, and the task names no docker_image")
    return task
