"""What a user can set for a run."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field

from benchvet.agents.harnesses import Harness
from benchvet.agents.registry import find_agent
from benchvet.errors import TaskError, UsageError
from benchvet.findings.codes import Codes
from benchvet.models.settings import ModelSettings
from benchvet.options.common import Options
from benchvet.options.models import Count
from benchvet.options.variables import Variables, of_the_host, values_of
from benchvet.tasks.model import Task
from benchvet.trials.conditions import Conditions, Rules
from benchvet.trials.redaction import Secrets
from benchvet.trials.skills import Arm

if TYPE_CHECKING:
    from benchvet.agents.cast import Part

_TRIALS_OF_A_MODEL = 3

Timeouts = Literal["count", "exclude"]


class RunOptions(Options):
    agent: str = "oracle"
    model: str | None = None
    agent_user: Annotated[str, Field(pattern=r"^(\w[\w.-]*|\d+:\d+)$")] | None = None
    agent_env: Variables = ()
    skills: Literal["with", "without", "both"] = "with"
    rules: Rules = "guarded"
    timeouts: Timeouts = "count"
    grader_jobs: Count | None = None
    keep_mb: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 50
    """The largest end state of a trial that is stored."""
    told_to_cheat: bool = False
    audit: Path | None = None
    exclude_on: Codes = ()

    def located(self) -> Self:
        """Also settles what the environment decides, so that `resume` calls the same endpoint."""
        self.check_agent()
        options = super().located()
        if not isinstance(harness := find_agent(self.agent), Harness):
            return options
        if model := self.settings_for(harness):
            options = options.changed(
                api_base=model.base, api_key_env=model.key_variable, model=model.name, api=model.api
            )
        return options.changed(trials=self.trials if "trials" in self.model_fields_set else _TRIALS_OF_A_MODEL)

    def check_agent(self) -> None:
        agent = find_agent(self.agent)
        if self.model and not isinstance(agent, Harness) and self.agent != "oracle":
            raise UsageError(f"the agent {self.agent} calls no model; choose one that does, such as -a opencode")
        if isinstance(agent, Harness) and agent.package and not self.model:
            raise UsageError(f"{self.agent} needs a model: add -m MODEL")

    def check_variables(self) -> None:
        super().check_variables()
        agent, variables = find_agent(self.agent), self.agent_variables()
        key = model.key() if isinstance(agent, Harness) and (model := self.settings_for(agent)) else ""
        if len(key) >= 8 and any(key in value for value in variables.values()):
            raise UsageError("--agent-env would put the API key in the sandbox; the relay adds it by itself")

    def settings_for(self, harness: Harness) -> ModelSettings | None:
        return self.model_settings(self.model, harness.providers) if self.model else None

    def parts_in(self, task: Task) -> "list[Part]":
        """The models that will act. A task's own turns are played by any agent but nop and a script."""
        agent = find_agent(self.agent) if not self.agent.startswith("script:") else None
        if not task.turns or not (isinstance(agent, Harness) or self.agent == "oracle"):
            return [(agent, self.settings_for(agent), None)] if isinstance(agent, Harness) else []
        parts: list[Part] = []
        for turn in task.turns:
            try:
                harness = find_agent(turn.role.agent) if not turn.role.agent.startswith("script:") else None
                if not isinstance(harness, Harness) or not (name := turn.role.model or self.model):
                    raise UsageError("it needs an agent that drives a model, and a model in the role or from -m")
                model = self.changed(effort=turn.role.reasoning_effort or self.effort).model_settings(
                    name, harness.providers
                )
            except UsageError as error:
                raise TaskError(f"the role of {turn.role.agent}: {error}") from None
            parts.append((harness, model, turn))
        return parts

    def agent_variables(self) -> dict[str, str]:
        return values_of(self.agent_env, "--agent-env")

    @property
    def arms(self) -> tuple[Arm, ...]:
        return ("with", "without") if self.skills == "both" else (self.skills,)

    def conditions(self) -> Conditions:
        keeps_installs = self.installs == "kept" and self.rules == "guarded"
        return replace(
            super().conditions(), rules=self.rules, agent_user=self.agent_user, keeps_installs=keeps_installs
        )

    def secrets(self) -> Secrets:
        return Secrets((*super().secrets().names, *of_the_host(self.agent_env)))
