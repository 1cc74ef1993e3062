"""One task's place in an audit: its options, its folder in the job, and the record of what was asked."""

import shlex
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from benchvet.audit.engine.budget import Rank
from benchvet.audit.options import AuditOptions
from benchvet.jobs.plan import Unit
from benchvet.jobs.scheduler import Context
from benchvet.tasks.model import Task
from benchvet.trials.disk import DISTURBED
from benchvet.trials.outcome import Kind, Outcome


@dataclass(frozen=True)
class Case:
    task: Task
    options: AuditOptions
    unit: Unit
    context: Context

    @cached_property
    def substituted_bases(self) -> dict[str, str]:
        return self.options.recipe(self.task).every_replacement

    @property
    def folder(self) -> str:
        return str(self.context.job.unit_folder(self.unit))

    def command(self, agent: str, *more: str) -> str:
        """The `benchvet run` that repeats one of this audit's trials."""
        words = ["benchvet", "run", str(self.task.path), "-a", agent, "--rules", "plain", *more]
        return shlex.join([*words, *self.options.reproducing_flags(self.task)])

    def forecast(self, cost: str) -> None:
        self.context.forecasts[self.unit.id] = f"{self.task.name}: {cost}"

    def announce(self, activity: str) -> None:
        self.context.activities[self.unit.id] = activity


@dataclass
class Log:
    """What one rule, or the gathering of evidence, has asked and kept. Each has its own."""

    name: str
    folder: str
    files: dict[str, bytes] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    questions: int = 0
    unasked: Counter[Rank] = field(default_factory=Counter)
    own_failures: list[Outcome] = field(default_factory=list)
    """Trials that our sandbox or disk spoiled."""
    has_crashed_in_the_sandbox: bool = False

    def record(self, outcome: Outcome) -> Outcome:
        # A wrong answer can break grading too, or only print such words.
        may_be_ours = outcome.status != "scored" and not outcome.trouble
        if may_be_ours and outcome.cause and outcome.cause.kind in (Kind.SANDBOX, Kind.DISK):
            self.own_failures.append(outcome)
        return outcome

    @property
    def is_spoiled(self) -> bool:
        return self.has_crashed_in_the_sandbox or bool(self.own_failures)

    @property
    def was_disturbed(self) -> bool:
        return any(outcome.cause == DISTURBED for outcome in self.own_failures)

    def keep_script(self, script: bytes) -> str:
        number = 1 + sum("/" not in name for name in self.files)
        self.files[name := f"{self.name}-{number}.sh"] = script
        return f"{self.folder}/{name}"

    def keep_logs(self, name: str, outcome: Outcome) -> str:
        self.files |= {f"{name}/{path}": data for path, data in outcome.logs.items()}
        return f"{self.folder}/{name}"
