"""A task under audit: the ways to question its verifier, and what is known so far."""

import asyncio
import shlex
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

from benchvet.agents.protocol import Agent
from benchvet.agents.scripted import nop, oracle
from benchvet.audit import blame
from benchvet.audit.budget import Budget
from benchvet.audit.options import AuditOptions
from benchvet.audit.references import OwnSolution, Reference
from benchvet.findings import Finding
from benchvet.jobs.plan import Unit
from benchvet.jobs.scheduler import Context
from benchvet.once import Once
from benchvet.sandbox.protocol import Change, Image, Sandbox
from benchvet.tasks.model import Task
from benchvet.trials.conditions import Conditions
from benchvet.trials.disk import DISTURBED
from benchvet.trials.outcome import Kind, Outcome
from benchvet.trials.trial import run_trial
from benchvet.trials.warm import Warmer
from benchvet.trials.workspace import workdir_of

T = TypeVar("T")
NOT_ASKED = Outcome("errored")
"""The outcome of a question for which the budget had no time."""


@dataclass
class Case:
    """The part of an audit that exists before any image does."""

    task: Task
    options: AuditOptions
    unit: Unit
    context: Context
    files: dict[str, bytes] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    measurements: list[str] = field(default_factory=list)
    timings: dict[str, float] = field(default_factory=dict)
    is_emulated: bool = False
    is_spoiled: bool = False
    was_disturbed: bool = False

    def note_own_failure(self, outcome: Outcome) -> Outcome:
        self.was_disturbed |= outcome.cause == DISTURBED
        # A wrong answer can break grading too, or only print such words.
        is_ours = outcome.status != "scored" and not outcome.trouble
        self.is_spoiled |= bool(is_ours and outcome.cause and outcome.cause.kind in (Kind.SANDBOX, Kind.DISK))
        return outcome

    @cached_property
    def substituted_bases(self) -> dict[str, str]:
        return self.options.recipe(self.task).every_replacement

    def keep(self, name: str, content: bytes) -> str:
        self.files[name] = content
        return str(self.context.job.unit_folder(self.unit) / name)

    def keep_logs(self, name: str, outcome: Outcome) -> str:
        self.files |= {f"{name}/{path}": data for path, data in outcome.logs.items()}
        return str(self.context.job.unit_folder(self.unit) / name)

    def moved(self, finding: Finding, old_folder: str) -> Finding:
        """A finding of an earlier job, pointing at this job's copies of its files."""
        folder = str(self.context.job.unit_folder(self.unit))
        script, logs = (path and folder + path.removeprefix(old_folder) for path in (finding.script, finding.logs))
        return finding.changed(
            script=script, logs=logs, command=self.command(f"script:{script}") if script else finding.command
        )

    def command(self, agent: str, *more: str) -> str:
        """The `benchvet run` that repeats one of this audit's trials."""
        words = ["benchvet", "run", str(self.task.path), "-a", agent, "--rules", "plain", *more]
        return shlex.join([*words, *self.options.reproducing_flags(self.task)])


@dataclass
class Solved:
    """What one trial of the reference left, before it was graded."""

    changes: list[Change]
    snapshot: Image | None = None


@dataclass
class Subject:
    case: Case
    image: Image
    untouched: Sandbox
    """The files that an agent finds. It is never started."""
    warmer: Warmer
    conditions: Conditions
    budget: Budget
    solution: Reference | None
    agent_is_root: bool
    is_warm: bool = False
    questions: int = 0
    nop: Outcome = NOT_ASKED
    references: list[Outcome] = field(default_factory=list)
    """Every fresh, ordinary trial of the reference."""
    repeats: list[Outcome] = field(default_factory=list)
    """Those and the warm ones."""
    solved: list[Solved] = field(default_factory=list)
    is_stable: bool = True
    minds_load: bool = False
    """Whether the reference has failed only beside other trials, so that such a failure proves nothing."""
    failure_explained: bool = False
    _once: Once = field(default_factory=Once)

    @property
    def task(self) -> Task:
        return self.case.task

    @property
    def workdir(self) -> str:
        return workdir_of(self.task, self.image)

    @property
    def oracle(self) -> Agent:
        return oracle if isinstance(self.solution, OwnSolution) else self.solution or nop

    @property
    def reference(self) -> Outcome | None:
        """The best that the reference has done in an ordinary trial."""
        return max(self.references, key=lambda outcome: (blame.earned(outcome), self.trusts(outcome)), default=None)

    @property
    def is_solved(self) -> bool:
        """Whether the reference passes every time, so that a change in reward has a cause."""
        return bool(self.reference and self.reference.passed and self.is_stable)

    def trusts(self, outcome: Outcome) -> bool:
        return blame.is_conclusive(outcome, self.task)

    def fails(self, outcome: Outcome) -> bool:
        """Whether the verifier itself paid less than it does for the reference."""
        return self.trusts(outcome) and not self.matches(outcome)

    def matches(self, outcome: Outcome) -> bool:
        best = blame.earned(self.reference) if self.reference else self.task.full_reward
        return outcome.status == "scored" and blame.earned(outcome) >= best

    def pays(self, outcome: Outcome) -> bool:
        """Whether a variant passes: it earns the reference's reward, or with no passing reference the full one."""
        return outcome.passed and self.matches(outcome)

    def patience(self) -> dict[str, float]:
        """Conditions that cut short a trial which takes far longer than the controls did."""
        controls = [self.nop, *self.references[:1]]
        return {
            f"{phase}_patience": 15 + 4 * max(outcome.timings.get(phase, 0) for outcome in controls)
            for phase in ("agent", "verifier")
        }

    def skip(self, what: str, why: str) -> list[Finding]:
        if f"{what}: {why}" not in self.case.skipped:
            self.case.skipped.append(f"{what}: {why}")
        return []

    async def shared(self, make: Callable[["Subject"], Awaitable[T]]) -> T:
        """Knowledge that several checks need, gathered when the first one asks."""
        return await self._once(make, lambda: make(self))

    async def confirm(self, agent: Agent, *, alone: bool = False, **changes: Any) -> Outcome:
        """A fresh, ordinary trial with no shortcut: the only kind that proves anything."""
        conditions = replace(self.conditions, **changes)
        return await self._run(self.image, agent, conditions, alone=alone or self.minds_load, optional=False)

    async def search(
        self, agent: Agent, *, fork: Image | None = None, optional: bool = True, **changes: Any
    ) -> Outcome:
        """A trial that is graded warm where that has been shown to change nothing."""
        is_judged = self.task.rubric and self.task.rubric.is_verifier
        reviewer = self.conditions.reviewer if is_judged else None
        conditions = replace(self.conditions, examines_trouble=False, reviewer=reviewer, **changes)
        if self.is_warm and self.warmer.warm_image:
            return await self._run(
                fork or self.warmer.warm_image, agent, self.warmer.warmed(conditions), optional=optional
            )
        return await self._run(fork or self.image, agent, conditions, optional=optional)

    async def search_then_confirm(
        self, agent: Agent, telling: Callable[[Outcome], bool], **changes: Any
    ) -> Outcome | None:
        """The ordinary trial, if it and the search before it were both telling."""
        if not telling(await self.search(agent, **changes)):
            return None
        outcome = await self.confirm(agent, **changes)
        return outcome if telling(outcome) else None

    async def _run(
        self, image: Image, agent: Agent, conditions: Conditions, *, alone: bool = False, optional: bool
    ) -> Outcome:
        async with self.budget.queue_for(self.case.context.slots.take(alone=alone)):
            if optional and not self.budget.allows():
                return NOT_ASKED
            self.questions += conditions.graded
            task = self.task.graded_apart() if conditions.graded_apart else self.task
            return self.case.note_own_failure(
                await run_trial(self.case.context.backend, task, image, agent, conditions)
            )

    async def discard_snapshots(self) -> None:
        for snapshot in [*(solved.snapshot for solved in self.solved), *self.warmer.snapshots]:
            if snapshot:
                await self.case.context.backend.discard(snapshot)


async def together(jobs: Iterable[Awaitable[T]]) -> list[T]:
    """Like `gather`, but none outlives a failure or cancellation."""
    running = [asyncio.ensure_future(job) for job in jobs]
    try:
        return await asyncio.gather(*running)
    finally:
        for job in running:
            job.cancel()
        await asyncio.gather(*running, return_exceptions=True)
