"""What an audit stores about a task."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from benchvet.findings.codes import GYM_CODES, TASK_CODES
from benchvet.findings.coverage import NOT_SELECTED, UNKNOWN, Coverage
from benchvet.findings.model import Finding, with_ids
from benchvet.findings.verdict import Verdict, verdict_of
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
    """With 95% confidence, grading fails the reference's work no more often than this."""
    solves: int | None = None
    solve_failure_rate_bound: float | None = None
    """The same for running the reference. Format 1 solved in every trial."""


class Strength(Record):
    """Of a verifier, against the answers that break a requirement."""

    tried: int
    refused: int
    only_caught_by: dict[str, list[str]]
    """For each test, the wrong answers that no other test catches."""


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
    coverage: dict[str, Coverage] = {}
    """By code."""
    strength: Strength | None = None
    tests_not_run: dict[str, str] = {}
    """Why each had no say when the reference was graded."""
    work: list[str] = []
    """The parts of the reference's change."""
    failures: list[Failure] = []
    controls: dict[str, dict[str, Control]] = {}
    """By rules, then by agent."""
    repeatability: Repeatability | None = None
    measurements: list[str] = []
    reference_trial: str | None = None
    """The folder of the passing trial that stood in for the solution."""
    skipped: list[str] = []
    """The gaps in `coverage`, as lines of text."""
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

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, stored: Any) -> Any:
        if not isinstance(stored, dict) or stored.get("format_version") != 1 or stored.get("coverage"):
            return stored
        codes = GYM_CODES if stored.get("kind") == "gym" else TASK_CODES
        findings = with_ids(str(stored.get("name")), map(Finding.model_validate, stored.get("findings") or ()))
        return {**stored, "coverage": dict.fromkeys(codes, UNKNOWN), "findings": findings}

    def judged(self, findings: Iterable[Finding], coverage: dict[str, Coverage], doubt: str | None) -> Self:
        findings = with_ids(self.name, findings)
        verdict, reason = verdict_of(findings, coverage, doubt)
        gaps = ("failed", "partial", "not-selected")
        skipped = [f"{code}: {each.reason}" for code, each in coverage.items() if each.state in gaps]
        return self.changed(verdict=verdict, reason=reason, findings=findings, coverage=coverage, skipped=skipped)

    @property
    def deciding_controls(self) -> dict[str, Control]:
        """Those of the rules that the audit ran under, which come first."""
        return next(iter(self.controls.values()), {})

    @property
    def solvable(self) -> bool:
        oracle = self.deciding_controls.get("oracle")
        return oracle is not None and oracle.status == "scored" and oracle.cause is None

    def was_checked(self, code: str) -> bool:
        state = self.coverage.get(code, UNKNOWN).state
        if state != "unknown":
            return state in ("complete", "partial", "not-applicable")
        # Format 1 has only the lines of text.
        was_reached = self.kind == "gym" or self.questions > 0
        return was_reached and not any(skipped.startswith(code) for skipped in self.skipped)

    def was_selected(self, code: str) -> bool:
        return f"{code}: {NOT_SELECTED.reason}" not in self.skipped
