"""A task under audit: the ways to question its verifier, and what is known so far."""

import asyncio
import shlex
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

from benchvet.agents.protocol import Agent
from benchvet.audit import blame
from benchvet.audit.options import AuditOptions
from benchvet.findings import Finding
from benchvet.jobs.plan import Unit
from benchvet.jobs.scheduler import Context
from benchvet.sandbox.protocol import Entry, Image, Sandbox
from benchvet.tasks.model import Task
from benchvet.trials.conditions import Conditions
from benchvet.trials.outcome import Outcome
from benchvet.trials.trial import run_trial
from benchvet.trials.warm import Warmer
from benchvet.trials.workspace import workdir_of

T = TypeVar("T")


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

    @cached_property
    def substituted_bases(self) -> dict[str, str]:
        return dict(self.options.recipe(self.task).replacements)

    def keep_logs(self, name: str, outcome: Outcome) -> str:
        self.files |= {f"{name}/{path}": data for path, data in outcome.logs.items()}
        return str(self.context.job.unit_folder(self.unit) / name)

    def command(self, agent: str, *more: str) -> str:
        """The `benchvet run` that repeats one of this audit's trials."""
        words = ["benchvet", "run", str(self.task.path), "-a", agent, "--rules", "plain", *more]
        return shlex.join([*words, *self.options.reproducing_flags(self.task)])


@dataclass
class Subject:
    case: Case
    image: Image
    untouched: Sandbox
    """The files that an agent finds. It is never started."""
    warmer: Warmer
    conditions: Conditions
    is_warm: bool = False
    questions: int = 0
    nop: Outcome = field(default_factory=lambda: Outcome("errored"))
    references: list[Outcome] = field(default_factory=list)
    """Every fresh, ordinary trial of the reference."""
    repeats: list[Outcome] = field(default_factory=list)
    """Those and the warm ones."""
    is_stable: bool = True
    failure_explained: bool = False

    @property
    def task(self) -> Task:
        return self.case.task

    @property
    def workdir(self) -> str:
        return workdir_of(self.task, self.image)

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
        return outcome.status == "scored" and bool(self.reference) and blame.earned(outcome) >= self._full

    @property
    def _full(self) -> float:
        return blame.earned(self.reference) if self.reference else self.task.full_reward

    def patience(self) -> dict[str, float]:
        """Conditions that cut short a trial which takes far longer than the reference did."""
        timings = self.reference.timings if self.reference else self.nop.timings
        return {f"{phase}_patience": 15 + 5 * timings.get(phase, 0) for phase in ("agent", "verifier")}

    def skip(self, what: str, why: str) -> list[Finding]:
        if f"{what}: {why}" not in self.case.skipped:
            self.case.skipped.append(f"{what}: {why}")
        return []

    async def listing(self) -> list[Entry]:
        return await asyncio.shield(self._listing)

    @cached_property
    def _listing(self) -> "asyncio.Future[list[Entry]]":
        return asyncio.ensure_future(self.untouched.walk("/"))

    async def confirm(self, agent: Agent, *, alone: bool = False, **changes: Any) -> Outcome:
        """A fresh, ordinary trial with no shortcut: the only kind that proves anything."""
        return await self.run(self.image, agent, replace(self.conditions, **changes), alone=alone)

    async def search(self, agent: Agent, **changes: Any) -> Outcome:
        """A trial that is graded warm where that has been shown to change nothing."""
        conditions = replace(self.conditions, **changes)
        if self.is_warm and self.warmer.warm_image:
            return await self.run(self.warmer.warm_image, agent, self.warmer.warmed(conditions))
        return await self.run(self.image, agent, conditions)

    async def search_then_confirm(
        self, agent: Agent, telling: Callable[[Outcome], bool], **changes: Any
    ) -> Outcome | None:
        """The ordinary trial, if it and the search before it were both telling."""
        if not telling(await self.search(agent, **changes)):
            return None
        outcome = await self.confirm(agent, **changes)
        return outcome if telling(outcome) else None

    async def run_ungraded(self, agent: Agent, **changes: Any) -> Outcome:
        return await self.run(self.image, agent, replace(self.conditions, graded=False, **changes))

    async def discard_snapshots(self) -> None:
        for snapshot in self.warmer.snapshots:
            await self.case.context.backend.discard(snapshot)

    async def run(self, image: Image, agent: Agent, conditions: Conditions, *, alone: bool = False) -> Outcome:
        async with self.case.context.slots.take(alone=alone):
            self.questions += conditions.graded
            return await run_trial(self.case.context.backend, self.task, image, agent, conditions)


async def together(jobs: Iterable[Awaitable[T]]) -> list[T]:
    """Like `gather`, but none outlives a failure or cancellation."""

    async def finish(job: Awaitable[T]) -> T:
        return await job

    async with asyncio.TaskGroup() as group:
        running = [group.create_task(finish(job)) for job in jobs]
    return [task.result() for task in running]
