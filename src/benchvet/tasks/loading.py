"""Find the tasks under some paths, and load each or say why not."""

import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from benchvet.errors import TaskError, UsageError, describe_invalid
from benchvet.tasks import benchflow, compose, harbor
from benchvet.tasks.files import inside, read_text
from benchvet.tasks.ignoring import IGNORE_FILE, included
from benchvet.tasks.model import SOLUTION_SCRIPT, TEST_SCRIPT, Refusal, Task
from benchvet.tasks.rubric import review_rubric
from benchvet.tasks.support import unsupported
from benchvet.tasks.variables import expand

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


def load_task(path: Path, *, ignore_compose: bool = False, passed: Collection[str] = ()) -> Task | Refusal:
    """`passed` names the host's variables that a Compose file may see."""
    try:
        return _load(path, ignore_compose, passed)
    except TaskError as error:
        return Refusal(path, str(error))
    except ValidationError as error:
        return Refusal(path, f"invalid settings: {describe_invalid(error)}")
    except RecursionError:
        return Refusal(path, "the settings are nested too deeply")
    except (OSError, ValueError) as error:
        return Refusal(path, f"can't be read: {error}")


def _load(path: Path, ignore_compose: bool, passed: Collection[str]) -> Task:
    load = next((load for name, load in _LAYOUTS.items() if os.path.lexists(path / name)), None)
    if load is None:
        if (path / "task.yaml").exists():
            raise TaskError("unsupported: Terminal-Bench 1's layout (task.yaml)")
        raise TaskError("task.toml or task.md is missing" if path.exists() else "its folder is missing")
    task = load(path)
    if features := unsupported(task):
        raise TaskError(f"unsupported: the task needs {' and '.join(features)}")
    if task.config.verifier.type not in ("test-script", "script", "llm-judge"):
        raise TaskError(f"unsupported: a verifier of type {task.config.verifier.type}")
    task = replace(task, rubric=task.rubric or review_rubric(path, task.tests.source))
    if os.path.lexists(path / compose.FILE):
        read = None if ignore_compose else compose.read_compose(path, _compose_variables(task, passed))
        task = replace(task, compose=read, compose_ignored=ignore_compose)
        task = replace(task, steps=tuple(replace(step, compose=read) for step in task.steps))
    for part in task.steps or (task,):
        _require_tests(part)
    main = task.compose.services[compose.MAIN] if task.compose else {}
    has_image = (
        task.config.environment.docker_image
        or "build" in main
        or main.get("image", compose.OWN_IMAGE) != compose.OWN_IMAGE
    )
    if (dockerfile := inside(path, "environment/Dockerfile")).is_file() and not has_image:
        read_text(path, "environment/Dockerfile")
    if not dockerfile.is_file() and not has_image:
        raise TaskError("environment/Dockerfile is missing, and the task names no docker_image")
    return task


def _compose_variables(task: Task, passed: Collection[str]) -> dict[str, str]:
    settings = task.config.environment
    limits = {"CPUS": f"{settings.cpus or 1:g}", "MEMORY": f"{settings.memory_mb or 2048}M"}
    return limits | {name: os.environ[name] for name in passed if name in os.environ} | expand(settings.env, passed)


def _require_tests(task: Task) -> None:
    scripts = [
        f"{folder.relative_to(task.path)}/{TEST_SCRIPT}" for folder in (task.tests.source, task.tests.under) if folder
    ]
    is_elsewhere = task.test_command or task.has_verifier_image or (task.rubric and task.rubric.is_verifier)
    if not is_elsewhere and not any(inside(task.path, script).is_file() for script in scripts):
        raise TaskError(f"{scripts[0]} is missing")
    for folder, script in ((task.tests, TEST_SCRIPT), (task.solution, SOLUTION_SCRIPT)):
        has_rules = folder and (folder.source / script).is_file() and (folder.source / IGNORE_FILE).exists()
        if folder and has_rules and script not in dict(included(folder.source)):
            raise TaskError(f"{folder.source.name}/{IGNORE_FILE} leaves out {script}")
