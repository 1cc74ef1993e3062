"""Harbor's layout: task.toml, instruction.md, tests/ and solution/."""

import re
import tomllib
from pathlib import Path

from benchvet.errors import TaskError
from benchvet.tasks.config import Config
from benchvet.tasks.files import inside, read_text
from benchvet.tasks.model import SOLUTION_SCRIPT, Folder, Task

_CANARY_LINES = re.compile(r"\A(?:[ \t]*(?:#|<!--).*canary.*(?:\n|\Z))+(?:[ \t]*\n)*", re.IGNORECASE)


def instruction(path: Path, relative: str = "instruction.md") -> str:
    return _CANARY_LINES.sub("", read_text(path, relative))


def load(path: Path) -> Task:
    try:
        config = Config.model_validate(tomllib.loads(read_text(path, "task.toml")))
    except tomllib.TOMLDecodeError as error:
        raise TaskError(f"task.toml is not valid TOML: {error}") from None
    has_solution = inside(path, f"solution/{SOLUTION_SCRIPT}").is_file()
    return Task(
        path=path,
        layout="harbor",
        config=config,
        instruction="" if config.steps else instruction(path),
        tests=Folder(inside(path, "tests"), ("/tests",)),
        solution=Folder(inside(path, "solution"), ("/solution",)) if has_solution else None,
    )
