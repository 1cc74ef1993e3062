"""The options of every job."""

import os
import re
import tarfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from benchvet.errors import TaskError, UsageError, describe_invalid
from benchvet.options.files import read_layers
from benchvet.options.machine import default_concurrency
from benchvet.options.models import Count, ModelOptions, Multiplier
from benchvet.options.variables import Variables, of_the_host, values_of
from benchvet.sandbox.backends import AUTO, docker_obstacle, require_backend
from benchvet.sandbox.inline import host_inline
from benchvet.sandbox.protocol import Caching, Recipe, Work
from benchvet.sandbox.recipes import recipe_for
from benchvet.tasks.loading import load_task
from benchvet.tasks.model import Refusal, Task
from benchvet.tasks.support import docker_features
from benchvet.trials.conditions import Conditions
from benchvet.trials.redaction import Secrets
from benchvet.trials.verifying import NEEDS_A_REVIEWER

Size = Annotated[int, BeforeValidator(lambda size: parse_size(size) if isinstance(size, str) else size), Field(ge=0)]
_AS_MANY_AS_FIT = 1_000_000


def parse_size(text: str) -> int:
    if not (match := re.fullmatch(r"(?i)(\d+(?:\.\d+)?) ?([KMGT])(i?)B?|0", text.strip())):
        raise ValueError(f"{text!r} must be a size such as 20GB or 500MB")
    return int(float(match[1]) * (1024 if match[3] else 1000) ** "-KMGT".index(match[2].upper())) if match[1] else 0


class JobOptions(ModelOptions):
    """Those of every job, a gym's included."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    paths: tuple[str, ...] = ()
    """The tasks to take when the call names none."""
    concurrency: Count = Field(default_factory=default_concurrency)
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    max_tasks: Count | None = None
    trials: Count = 1
    jobs_dir: Path = Path("jobs")
    job_name: Annotated[str, Field(pattern=r"^[^/.][^/]*$")] | None = None

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise UsageError(describe_invalid(error)) from None

    @classmethod
    def layered(cls, files: Iterable[str | Path], **values: Any) -> Self:
        """From YAML files, of which later ones override earlier ones. `values` override all."""
        return cls(**read_layers(cls, files) | values)

    def stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    def with_absolute(self, *names: str) -> Self:
        return self.changed(**{name: path.expanduser().absolute() for name in names if (path := getattr(self, name))})

    def secrets(self) -> Secrets:
        return Secrets(tuple(filter(None, [self.api_key_env])))

    def host(self, work: Work) -> Iterator[Any]:
        """Do a job's work, and yield what it yields."""
        return host_inline(work, nullcontext)


class Options(JobOptions):
    """Those of a job in sandboxes."""

    task_set: str | None = None
    timeout_multiplier: Multiplier = 1
    agent_timeout_multiplier: Multiplier | None = None
    verifier_timeout_multiplier: Multiplier | None = None
    sandbox: str = AUTO
    bases: tuple[str, ...] = ()
    """Each is `GLOB=IMAGE`, where the image may be a root file system tar."""
    force_build: bool = False
    rebuild: bool = False
    pass_env: tuple[str, ...] = ()
    verifier_env: Variables = ()
    reward_key: Annotated[str, Field(min_length=1)] | None = None
    resource_limits: Literal["enforce", "ignore"] = "enforce"
    installs: Literal["kept", "real"] = "kept"
    compose: Literal["full", "main-only", "trusted"] = "full"
    verifier_sandbox: Literal["task", "separate"] = "task"
    datasets: tuple[str, ...] = ()
    registry: str | None = None
    cache_limit: Size | None = None
    ray: str | None = None

    @field_validator("bases")
    @classmethod
    def _both_halves(cls, bases: tuple[str, ...]) -> tuple[str, ...]:
        for base in bases:
            if not all(base.partition("=")):
                raise ValueError(f"{base!r} must be GLOB=IMAGE")
        return bases

    def located(self) -> Self:
        """With each tar named by its absolute path, once it is known to exist."""
        is_open = self.ray and "concurrency" not in self.model_fields_set
        concurrency = {"concurrency": _AS_MANY_AS_FIT} if is_open else {}
        return self.changed(bases=tuple(map(_locate_tar, self.bases)), **concurrency)

    def own_files(self) -> list[Path]:
        """Those that located options name, which another machine would lack."""
        return [Path(image) for base in self.bases if (image := base.partition("=")[2]).startswith("/")]

    def with_files(self, places: Mapping[Path, Path]) -> Self:
        halves = (base.partition("=") for base in self.bases)
        return self.changed(bases=tuple(f"{glob}={places.get(Path(image), image)}" for glob, _, image in halves))

    def secrets(self) -> Secrets:
        return Secrets((*super().secrets().names, *self.pass_env, *of_the_host(self.verifier_env)))

    def needed_variables(self) -> list[str]:
        """The host's that a job reads."""
        reviewer = self.settings_of(self.reviewer)
        return [*self.secrets().names, *filter(None, [reviewer.key_variable if reviewer else None])]

    def require_sandbox(self) -> None:
        if not self.ray:
            require_backend(self.sandbox)

    def check_variables(self) -> None:
        """Apart from the other checks, so that a dry run needs no key."""
        self.check_key(self.reviewer)
        self.conditions()

    def host(self, work: Work) -> Iterator[Any]:
        return require_backend(self.sandbox).host(work, Caching(self.rebuild, self.cache_limit))

    def load(self, path: Path) -> Task:
        """The task as these options run it, unless they can't."""
        task = load_task(path, ignore_compose=self.compose == "main-only", passed=self.pass_env)
        if isinstance(task, Refusal):
            raise TaskError(task.reason)
        if task.compose and task.compose.risks and self.compose != "trusted":
            asked = ", ".join(task.compose.risks)
            raise TaskError(f"its Compose file asks for {asked}; allow that with --compose trusted, or use main-only")
        features = " and ".join(docker_features(task))
        if features and (
            obstacle := "the native sandbox was chosen" if self.sandbox == "native" else docker_obstacle()
        ):
            raise TaskError(
                f"unsupported here: the task needs {features}, which takes --sandbox docker, and {obstacle}"
            )
        if task.rubric and task.rubric.is_verifier and not self.reviewer:
            raise TaskError(NEEDS_A_REVIEWER)
        return task.graded_apart() if self.verifier_sandbox == "separate" else task

    def recipe(self, task: Task) -> Recipe:
        bases = [base.partition("=")[::2] for base in self.bases]
        return recipe_for(task, bases, self.force_build, self.timeout_multiplier)

    def conditions(self) -> Conditions:
        return Conditions(
            agent_time_scale=self.agent_timeout_multiplier or self.timeout_multiplier,
            verifier_time_scale=self.verifier_timeout_multiplier or self.timeout_multiplier,
            passed_variables=self.pass_env,
            secrets=self.secrets(),
            reward_key=self.reward_key,
            verifier_env=values_of(self.verifier_env, "--verifier-env"),
            reviewer=self.settings_of(self.reviewer),
            limited=self.resource_limits == "enforce",
        )

    def shortens_time_limits(self) -> bool:
        conditions = self.conditions()
        return min(conditions.agent_time_scale, conditions.verifier_time_scale) < 1

    def reproducing_flags(self, task: Task) -> list[str]:
        """The options that another command needs to get the same image and limits."""
        flags = [
            word for old, new in self.recipe(task).every_replacement.items() for word in ("--base", f"{old}={new}")
        ]
        flags += [word for name in self.pass_env for word in ("--pass-env", name)]
        flags += [word for variable in self.verifier_env for word in ("--verifier-env", variable)]
        for name in ("timeout_multiplier", "agent_timeout_multiplier", "verifier_timeout_multiplier"):
            if (value := getattr(self, name)) != type(self).model_fields[name].default:
                flags += [f"--{name.replace('_', '-')}", f"{value:g}"]
        for name in ("sandbox", "installs", "resource_limits", "compose", "verifier_sandbox", "reviewer", "reward_key"):
            if (value := getattr(self, name)) != type(self).model_fields[name].default:
                flags += [f"--{name.replace('_', '-')}", value]
        if self.reviewer:
            flags += [
                word
                for name in ("api_base", "api_key_env")
                if (value := getattr(self, name))
                for word in (f"--{name.replace('_', '-')}", value)
            ]
        return flags + ["--force-build"] * (self.force_build or (bool(self.bases) and "--base" not in flags))


def _locate_tar(base: str) -> str:
    glob, _, image = base.partition("=")
    if not image.endswith((".tar", ".tar.gz", ".tgz", ".tar.xz")) and not image.startswith(("/", ".", "~")):
        return base
    tar = Path(image).expanduser().absolute()
    if not os.path.isfile(tar):
        raise UsageError(f"the base {image} {'is not a file' if os.path.exists(tar) else 'does not exist'}")
    try:
        if not tarfile.is_tarfile(tar):
            raise UsageError(f"the base {image} is not a tar of a root file system")
    except OSError as error:
        raise UsageError(f"the base {image} can't be read: {error.strerror}") from None
    return f"{glob}={tar}"
