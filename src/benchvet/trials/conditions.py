"""The rules and circumstances of a trial, apart from its task and agent."""

import math
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from benchvet.models.settings import ModelSettings
from benchvet.sandbox.protocol import Sandbox
from benchvet.trials.end_state import EndStateKeeper
from benchvet.trials.redaction import Secrets

Rules = Literal["plain", "guarded"]
Hook = Callable[[Sandbox], Awaitable[None]]


@dataclass(frozen=True)
class Conditions:
    rules: Rules = "plain"
    agent_user: str | None = None
    owns_workspace: bool = False
    """Hand the workspace to the agent's user. One that has to be created always gets it."""
    agent_time_scale: float = 1
    verifier_time_scale: float = 1
    agent_patience: float = math.inf
    verifier_patience: float = math.inf
    """Limits below the task's own, for a question that may hang."""
    passed_variables: tuple[str, ...] = ()
    secrets: Secrets = field(default_factory=Secrets)
    reward_key: str | None = None
    full_keys: frozenset[str] | None = None
    """The keys of reward.json on which the reference earns the full reward, where that is known already."""
    artifact_folder: Path | None = None
    """Where the artifacts are stored, if they are."""
    keeper: EndStateKeeper | None = None
    wait_for_quiet: Callable[[], Awaitable[None]] | None = None
    """Returns once no other trial is running, and none starts until this one ends."""
    keeps_installs: bool = False
    """Whether the verifier's tools may come from an earlier install, where that can't change the reward."""
    test_script: bytes | None = None
    """Runs in place of the task's own."""
    limited: bool = True
    """Whether the task's limits on processors, memory and disk apply."""
    env: Mapping[str, str] = field(default_factory=dict)
    agent_env: Mapping[str, str] = field(default_factory=dict)
    verifier_env: Mapping[str, str] = field(default_factory=dict)
    visible_cpus: int | None = None
    before_start: tuple[Hook, ...] = ()
    before_grading: tuple[Hook, ...] = ()
    after_grading: tuple[Hook, ...] = ()
    reviewer: ModelSettings | None = None
    counts_quality: bool = True
    """Whether a review's quality is the reward, or only its blockers count."""
    graded: bool = True
    graded_apart: bool = False
    """For an audit's question of what a separate verifier would say."""
    examines_trouble: bool = True
    """Find out whose fault it is when a verifier gives no verdict. Otherwise such a trial is unscored."""
    is_control: bool = False
    """For a trial that is run only to explain another, and so has no controls of its own."""
