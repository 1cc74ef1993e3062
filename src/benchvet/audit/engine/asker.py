"""Put questions to a task's verifier, and say what its answers mean."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from benchvet.agents.protocol import Agent
from benchvet.agents.scripted import nop, oracle
from benchvet.audit.engine import blame
from benchvet.audit.engine.budget import Budget, Rank
from benchvet.audit.engine.case import Case, Log
from benchvet.audit.engine.open_forks import OpenForks
from benchvet.audit.engine.references import OwnSolution, Reference
from benchvet.findings.coverage import Coverage, failed, partial
from benchvet.once import Once
from benchvet.sandbox.protocol import Image, Sandbox
from benchvet.tasks.model import Task
from benchvet.trials.conditions import Conditions
from benchvet.trials.outcome import Outcome
from benchvet.trials.trial import run_trial
from benchvet.trials.warm import Warmer
from benchvet.trials.workspace import workdir_of

NOT_ASKED = Outcome("errored")
"""The outcome of a question for which the budget had no time."""


@dataclass(frozen=True)
class Asker:
    case: Case
    log: Log
    image: Image
    untouched: Sandbox
    """The files that an agent finds. It is never started."""
    warmer: Warmer
    conditions: Conditions
    budget: Budget
    solution: Reference | None
    agent_is_root: bool
    reference: Outcome | None = None
    """The best that the reference has done in an ordinary trial."""
    nop: Outcome = NOT_ASKED
    solved_files: Mapping[str, bytes] = field(default_factory=dict)
    """What the reference wrote."""
    is_warm: bool = False
    open_forks: OpenForks | None = None
    """Where they have been shown to grade as new forks do."""
    fails_under_load: bool = False
    """Whether the reference has failed only beside other trials, so that such a failure proves nothing."""
    rank: Rank = Rank.GROSS
    once: Once = field(default_factory=Once)
    """For a control that several rules may need."""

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
    def keeps_installs(self) -> bool:
        return self.case.options.installs == "kept"

    @property
    def fine(self) -> Self:
        """The same, for questions that only refine what the gross ones show."""
        return replace(self, rank=max(self.rank, Rank.FINE))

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
        controls = [self.nop, self.reference or self.nop]
        return {
            f"{phase}_patience": 15 + 4 * max(outcome.timings.get(phase, 0) for outcome in controls)
            for phase in ("agent", "verifier")
        }

    def gaps(self) -> list[Coverage]:
        """What the budget or our own failures took from the questions in its log."""
        gaps = [failed(str(outcome.cause)) for outcome in self.log.own_failures[:1]]
        if unasked := self.log.unasked:
            cut = failed if unasked[Rank.GROSS] else partial
            gaps.append(cut(f"the budget ran out, with {unasked.total()} or more questions to go"))
        return gaps

    async def confirm(self, agent: Agent, *, alone: bool = False, **changes: Any) -> Outcome:
        """A fresh, ordinary trial with no shortcut: the only kind that proves anything."""
        conditions = replace(self.conditions, **changes)
        return await self._run(self.image, agent, conditions, Rank.NEEDED, alone=alone or self.fails_under_load)

    async def search(
        self, agent: Agent, *, fork: Image | None = None, optional: bool = True, **changes: Any
    ) -> Outcome:
        """A trial with the shortcuts that have been shown to change nothing."""
        is_judged = self.task.rubric and self.task.rubric.is_verifier
        reviewer = self.conditions.reviewer if is_judged else None
        conditions = replace(self.conditions, examines_trouble=False, reviewer=reviewer, **changes)
        rank = self.rank if optional else Rank.NEEDED
        if self.is_warm and self.warmer.warm_image:
            return await self._run(fork or self.warmer.warm_image, agent, self.warmer.warmed(conditions), rank)
        return await self._run(fork or self.image, agent, conditions, rank)

    @property
    def on_new_forks(self) -> Self:
        return replace(self, open_forks=None)

    async def search_then_confirm(
        self, agent: Agent, telling: Callable[[Outcome], bool], **changes: Any
    ) -> Outcome | None:
        """The ordinary trial, if it and the search before it were both telling."""
        if not telling(await self.search(agent, **changes)):
            return None
        # A fault of the runner changes no verdict, and is not worth a download.
        outcome = await self.confirm(agent, keeps_installs=self.rank == Rank.RUNNER and self.keeps_installs, **changes)
        return outcome if telling(outcome) else None

    async def _run(
        self, image: Image, agent: Agent, conditions: Conditions, rank: Rank, *, alone: bool = False
    ) -> Outcome:
        async with self.budget.turn(rank, alone=alone) as is_in_time:
            if not is_in_time:
                self.log.unasked[rank] += 1
                return NOT_ASKED
            left = self.budget.left
            self.case.announce(
                self.log.name if left == float("inf") else f"{self.log.name}, {left:.0f} s of budget left"
            )
            self.log.questions += conditions.graded
            if self.open_forks and image is self.open_forks.fork:
                return self.log.record(await self.open_forks.run(agent, conditions))
            task = self.task.graded_apart() if conditions.graded_apart else self.task
            return self.log.record(await run_trial(self.case.context.backend, task, image, agent, conditions))
