"""A loaded task, whatever its layout."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from benchvet.tasks import files
from benchvet.tasks.config import Config

SOLUTION_SCRIPT = "solve.sh"
TEST_SCRIPT = "test.sh"


@dataclass(frozen=True)
class Folder:
    """A folder of the task, and the paths at which a sandbox gets it. Commands use the first."""

    source: Path
    targets: tuple[str, ...]

    @property
    def target(self) -> str:
        return self.targets[0]

    @cached_property
    def texts(self) -> Mapping[str, str]:
        """Its small text files, by relative path."""
        return files.texts(self.source)

    @cached_property
    def text(self) -> str:
        """All of those together, for searching."""
        return "\n".join(self.texts.values())


@dataclass(frozen=True)
class Task:
    path: Path
    layout: Literal["harbor", "benchflow"]
    config: Config
    instruction: str
    tests: Folder
    solution: Folder | None
    test_command: str | None = None
    """Runs from the tests' folder in place of `test.sh`."""
    compose_ignored: bool = False

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def environment_dir(self) -> Path:
        return self.path / "environment"

    @property
    def dockerfile(self) -> Path | None:
        path = self.environment_dir / "Dockerfile"
        return path if path.is_file() else None

    @property
    def compose_file(self) -> Path | None:
        path = self.environment_dir / "docker-compose.yaml"
        return path if path.exists() and not self.compose_ignored else None

    @property
    def skills_dir(self) -> Path | None:
        path = self.environment_dir / "skills"
        return path if path.is_dir() and not path.is_symlink() else None

    @property
    def skills_target(self) -> str:
        return self.config.environment.skills_dir or "/skills"

    def label(self, key: str) -> str | None:
        value = self.config.metadata.get(key)
        return None if isinstance(value, dict | list | None) else str(value)

    @property
    def full_reward(self) -> float:
        return (self.config.verifier.reward_range or (0.0, 1.0))[1]


@dataclass(frozen=True)
class Refusal:
    """A task that does not load, or that asks for something that we can't honour."""

    path: Path
    reason: str

    @property
    def name(self) -> str:
        return self.path.name
