"""What an audit stores about a task."""

from datetime import UTC, datetime
from typing import Literal

from pydantic import Field

from benchvet.findings import Finding, Verdict
from benchvet.jobs.plan import FORMAT_VERSION
from benchvet.records import Record
from benchvet.trials.outcome import Outcome, Status


class Control(Record):
    status: Status
    reward: float | None
    cause: str | None

    @classmethod
    def of(cls, outcome: Outcome) -> "Control":
        return cls(status=outcome.status, reward=outcome.reward, cause=outcome.cause and str(outcome.cause))


class Repeatability(Record):
    trials: int
    failures: int
    failure_rate_bound: float
    """With 95% confidence, the reference fails no more often than this."""


class Failure(Record):
    """Whose fault a gym's recorded failure was."""

    run: str
    component: str | None
    """One of the gym's parts, or `model`. None where the audit can't tell."""
    why: str


class TaskAudit(Record):
    format_version: int = FORMAT_VERSION
    name: str
    path: str
    kind: Literal["task", "gym"] = "task"
    verdict: Verdict
    reason: str | None = None
    """Why the task is unchecked."""
    findings: list[Finding] = []
    failures: list[Failure] = []
    controls: dict[str, dict[str, Control]] = {}
    """By rules, then by agent."""
    repeatability: Repeatability | None = None
    measurements: list[str] = []
    reference_trial: str | None = None
    """The folder of the passing trial that stood in for the solution."""
    skipped: list[str] = []
    notes: list[str] = []
    task_digest: str | None = None
    harbor_digest: str | None = None
    image: str | None = None
    substituted_bases: dict[str, str] = {}
    unenforced_limits: tuple[str, ...] = ()
    questions: int = 0
    """How many times the verifier was run."""
    audited_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    timings: dict[str, float] = {}
    """Seconds by check."""
    is_spoiled: bool = False
    """Whether the sandbox or the disk failed under it, so that `resume` audits it again."""
    reused: bool = False
    seconds: float = 0
    folder: str | None = None
    """Where its files are. It is filled in on reading, so that a job can be moved."""

    @property
    def deciding_controls(self) -> dict[str, Control]:
        """Those of the rules that the audit ran under, which come first."""
        return next(iter(self.controls.values()), {})

    @property
    def solvable(self) -> bool:
        oracle = self.deciding_controls.get("oracle")
        return oracle is not None and oracle.status == "scored" and oracle.cause is None

    def was_checked(self, code: str) -> bool:
        was_reached = self.kind == "gym" or self.questions > 0
        return was_reached and not any(skipped.startswith(code) for skipped in self.skipped)
