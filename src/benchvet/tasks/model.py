"""A loaded task, whatever its layout."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

from benchvet.tasks import files
from benchvet.tasks.compose import Compose
from benchvet.tasks.config import Config, Step
from benchvet.tasks.rubric import Rubric
from benchvet.tasks.scenes import Turn

SOLUTION_SCRIPT = "solve.sh"
TEST_SCRIPT = "test.sh"
DEFAULT_RANGE = (0.0, 1.0)


@dataclass(frozen=True)
class Folder:
    """A folder of the task, and the paths at which a sandbox gets it. Commands use the first."""

    source: Path
    targets: tuple[str, ...]
    under: Path | None = None
    """A folder whose files these are laid over."""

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
    compose: Compose | None = None
    compose_ignored: bool = False
    rubric: Rubric | None = None
    turns: tuple[Turn, ...] = ()
    steps: tuple["Task", ...] = ()
    step: Step | None = None
    """Set if this is itself one of a task's steps."""
    forced_apart: bool = False
    """Whether the user, and not the task, has asked for a separate verifier."""

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def step_name(self) -> str:
        return self.step.name if self.step else ""

    @property
    def environment_dir(self) -> Path:
        return self.path / "environment"

    @property
    def dockerfile(self) -> Path | None:
        path = self.environment_dir / "Dockerfile"
        return path if path.is_file() else None

    @property
    def has_separate_verifier(self) -> bool:
        verifier = self.config.verifier
        if "environment_mode" in verifier.model_fields_set:
            return self.forced_apart or verifier.environment_mode == "separate"
        return self.forced_apart or verifier.environment is not None

    @property
    def verifier_context(self) -> Path | None:
        """The folder whose Dockerfile builds a separate verifier."""
        folders = (self.tests.source, self.tests.under)
        return next((folder for folder in folders if folder and (folder / "Dockerfile").is_file()), None)

    @property
    def has_verifier_image(self) -> bool:
        """One that already holds the tests."""
        own = self.config.verifier.environment
        is_declared = self.has_separate_verifier and not self.forced_apart
        return is_declared and bool((own and own.docker_image) or self.verifier_context)

    @property
    def hands_over_workspace(self) -> bool:
        return self.forced_apart or self.layout == "benchflow"

    def graded_apart(self) -> Self:
        steps = tuple(step.graded_apart() for step in self.steps)
        return replace(self, steps=steps, forced_apart=self.forced_apart or not self.has_separate_verifier)

    def for_its_verifier(self) -> Self:
        """As the separate verifier's sandbox is set up. What the agent's waits for is not there."""
        bare = self.config.environment.changed(healthcheck=None, setup_commands=[])
        return replace(
            self, compose=None, config=self.config.changed(environment=self.config.verifier.environment or bare)
        )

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
    def reward_range(self) -> tuple[float, float]:
        return self.config.verifier.reward_range or DEFAULT_RANGE

    @property
    def full_reward(self) -> float:
        return self.reward_range[1]


@dataclass(frozen=True)
class Refusal:
    """A task that does not load, or that asks for something that we can't honour."""

    path: Path
    reason: str

    @property
    def name(self) -> str:
        return self.path.name
