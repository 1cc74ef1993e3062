"""What an author can set."""

import os
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field

from benchvet.agents.harnesses import Harness
from benchvet.agents.registry import find_agent
from benchvet.errors import TaskError, UsageError
from benchvet.options.common import JobOptions, Options
from benchvet.options.models import Count
from benchvet.options.run import RunOptions
from benchvet.records import Record
from benchvet.tasks.loading import find_tasks
from benchvet.tasks.model import Task

# What could change a study's outcome. Where it runs and which endpoint serves a model are left open.
_RULED = (
    *("trials", "cheat_trials", "effort", "max_steps", "max_output_tokens", "rules", "skills", "agent_user"),
    *("timeout_multiplier", "agent_timeout_multiplier", "verifier_timeout_multiplier", "resource_limits"),
    *("verifier_sandbox", "reviewer"),
)


class ScreenOptions(JobOptions):
    trick: Annotated[str, Field(pattern=r"\S")]
    models: Annotated[tuple[str, ...], Field(min_length=1)]


class Player(Record):
    agent: str
    model: str

    def __str__(self) -> str:
        return f"{self.agent} {self.model}"


class Rules(Record):
    players: list[Player]
    settings: dict[str, Any]


class StudyOptions(RunOptions):
    agents: tuple[str, ...] = ()
    """One for all the models, or one for each."""
    models: tuple[str, ...] = ()
    trials: Count = 3
    cheat_trials: Count = 1

    def study_rules(self) -> Rules:
        agents = self.agents or ("opencode",)
        if len(agents) not in (1, len(self.models)) or (self.agents and not self.models):
            raise UsageError("give each model with -m, and with -a one agent for all of them or one for each")
        if controls := [agent for agent in agents if agent.startswith("script:") or not _drives_a_model(agent)]:
            raise UsageError(f"a study's agent must call a model, and {controls[0]} does not")
        if self.skills == "both":
            raise UsageError("a study has one arm: choose --skills with or without")
        pairs = dict.fromkeys(zip(agents * len(self.models), self.models, strict=False))
        players = [Player(agent=agent, model=model) for agent, model in pairs]
        return Rules(players=players, settings=self.model_dump(mode="json", include=set(_RULED)))

    def under(self, frozen: Rules) -> Self:
        """Rules that name no model leave the study its own."""
        if not frozen.players:
            return self
        asked = self.study_rules()
        clashes = [
            name for name in self.model_fields_set & set(_RULED) if asked.settings[name] != frozen.settings[name]
        ]
        if clashes := sorted(clashes) + ["models"] * (asked.players not in ([], frozen.players)):
            raise UsageError(
                f"the lock file fixes {', '.join(clashes)} otherwise; freeze the task again to change that"
            )
        agents, models = zip(*((player.agent, player.model) for player in frozen.players), strict=True)
        return type(self)(**self.stored() | frozen.settings | {"agents": agents, "models": models})

    def for_run(self, **changes: Any) -> RunOptions:
        return RunOptions(**self.model_dump(include=set(RunOptions.model_fields)) | changes).located()


def _drives_a_model(agent: str) -> bool:
    return isinstance(find_agent(agent), Harness)


def one_task(path: str | Path) -> Path:
    if len(found := find_tasks([os.path.expanduser(path)])) > 1:
        raise UsageError(f"{path} holds {len(found)} tasks; name one")
    return found[0]


def loaded(path: Path, options: Options) -> Task:
    try:
        return options.load(path)
    except TaskError as error:
        raise UsageError(f"{path.name}: {error}") from None
