"""What a run stores about a trial."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal

from benchvet.findings.model import Certainty
from benchvet.jobs.plan import FORMAT_VERSION
from benchvet.models.settings import Usage
from benchvet.records import Record
from benchvet.tasks.model import Task
from benchvet.trials.outcome import Kind, Outcome, Status
from benchvet.trials.skills import Arm

_SPOILING = (Kind.PROVIDER, Kind.RATE_LIMIT, Kind.AUTH, Kind.SANDBOX, Kind.DISK, Kind.NETWORK, Kind.SERVER, Kind.REVIEW)
_DATE_KEYS = ("published", "published_at", "date", "created", "created_at", "release_date")


class TrialResult(Record):
    format_version: int = FORMAT_VERSION
    id: str
    task: str
    attempt: int = 1
    status: Status
    reward: float | None = None
    passed: bool = False
    cause: str | None = None
    cause_kind: Kind | None = None
    failed_tests: tuple[str, ...] = ()
    rewards: dict[str, float] = {}
    is_undecided: bool = False
    """Whether it is unscored only for want of a control, which another trial of the task may supply."""
    unscored_rewards: dict[str, float] = {}
    """What the verifier gave such a trial."""
    agent: str
    agent_version: str | None = None
    model: str | None = None
    skills: Arm = "with"
    control: bool = False
    rules: str = "plain"
    agent_user: str | None = None
    agent_is_root: bool | None = None
    agent_exit_code: int | None = None
    agent_timed_out: bool = False
    stop_reason: str | None = None
    tool_calls: int | None = None
    skills_used: list[str] | None = None
    usage: Usage | None = None
    left_processes: bool = False
    installs: Literal["kept", "real"] = "real"
    """Whether the verifier's tools came from an earlier install."""
    replaced_files: tuple[str, ...] = ()
    """Those of the task's own that the agent changed or deleted."""
    shortcuts: dict[str, Certainty] = {}
    """What `scan` has found, by code. It is filled in on reading."""
    task_path: str
    task_digest: str | None = None
    category: str | None = None
    difficulty: str | None = None
    published: str | None = None
    resources: dict[str, float] = {}
    """As the task declares them."""
    sandbox: str | None = None
    image: str | None = None
    substituted_bases: dict[str, str] = {}
    unenforced_limits: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    started_at: datetime
    timings: dict[str, float] = {}
    folder: str | None = None
    """Where its files are. It is filled in on reading, so that a job can be moved."""

    @property
    def is_spoiled(self) -> bool:
        """Whether a provider or we are to blame, so that another attempt is fair."""
        return self.status != "scored" and self.cause_kind in _SPOILING

    @property
    def player(self) -> str:
        return f"{self.agent} {self.model}" if self.model else self.agent

    @property
    def label(self) -> str:
        """Trials with different labels never share a rate."""
        return self.player + " without skills" * (self.skills == "without")


def outcome_fields(outcome: Outcome) -> Mapping[str, Any]:
    return {
        "status": outcome.status,
        "reward": outcome.reward,
        "passed": outcome.passed,
        "cause": outcome.cause and str(outcome.cause),
        "cause_kind": outcome.cause and outcome.cause.kind,
        "failed_tests": outcome.failed_tests,
        "rewards": dict(outcome.rewards) if outcome.status == "scored" else {},
        "installs": outcome.installs,
        "is_undecided": outcome.is_undecided,
        "unscored_rewards": dict(outcome.rewards) if outcome.is_undecided else {},
    }


def task_fields(task: Task) -> Mapping[str, Any]:
    resources = task.config.environment.model_dump(include={"cpus", "memory_mb", "storage_mb", "gpus"})
    resources |= {f"{phase}_timeout_sec": getattr(task.config, phase).timeout_sec for phase in ("agent", "verifier")}
    return {
        "category": task.label("category"),
        "difficulty": task.label("difficulty"),
        "published": next(filter(None, map(task.label, _DATE_KEYS)), None),
        "resources": {name: amount for name, amount in resources.items() if amount is not None},
    }
