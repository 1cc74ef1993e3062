"""The trials that are run only to explain another: the reference, and the untouched image."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

from benchvet.agents.protocol import Agent
from benchvet.agents.scripted import nop, oracle
from benchvet.tasks.model import Task
from benchvet.trials import causes
from benchvet.trials.conditions import Conditions
from benchvet.trials.egress import has_network
from benchvet.trials.guard.tools import is_named_as_the_job
from benchvet.trials.outcome import Cause, Kind, Outcome

_OF_THE_SET_UP = (Kind.PACKAGE_GONE, Kind.NOT_FOUND, Kind.INSTALL, Kind.MISSING_TOOL, Kind.DISK, Kind.NETWORK)


@dataclass
class ControlRuns:
    """Their outcomes, shared by the trials of one task under the same conditions."""

    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    _latest: dict[Agent, tuple[float, Outcome]] = field(default_factory=dict)

    async def outcome(self, agent: Agent, run: Callable[[], Awaitable[Outcome]], *, of_now: bool) -> Outcome:
        """An earlier one serves only if it was scored, and then not `of_now`."""
        asked_at = time.monotonic()
        async with self._turn:
            if agent in self._latest:
                started, outcome = self._latest[agent]
                if started >= asked_at or (outcome.status == "scored" and not of_now):
                    return outcome
            self._latest[agent] = time.monotonic(), await run()
            return self._latest[agent][1]


@dataclass(frozen=True)
class Controls:
    task: Task
    conditions: Conditions
    runs: ControlRuns
    run: Callable[[Agent, Conditions], Awaitable[Outcome]]
    is_reference: bool
    """Whether the trial to explain is itself the reference's."""

    async def _outcome(self, agent: Agent, *, of_now: bool = False) -> Outcome:
        conditions = replace(
            self.conditions,
            is_control=True,
            # A control of trouble must meet the same downloads.
            keeps_installs=self.conditions.keeps_installs and not of_now,
            examines_trouble=False,
            agent_user=None,
            agent_time_scale=max(1, self.conditions.agent_time_scale),
            agent_patience=float("inf"),
            before_grading=(),
            after_grading=(),
            reviewer=None,
            keeper=None,
            artifact_folder=None,
        )
        return await self.runs.outcome(agent, lambda: self.run(agent, conditions), of_now=of_now)

    async def reference(self, *, of_now: bool = False) -> Outcome | None:
        """None if there is none, or if it broke off and so left no right answer."""
        if not self.task.solution:
            return None
        outcome = await self._outcome(oracle, of_now=of_now)
        broke_off = outcome.status == "errored" or outcome.agent_exit_code or outcome.agent_timed_out
        return None if broke_off and not outcome.passed else outcome

    async def verifier_works(self, trouble: Cause) -> bool | None:
        """Whether a right answer would be spared this trouble now. None if the controls can't tell."""
        of_now = any(has_network(part, part.config.verifier) for part in self.task.steps or (self.task,))
        is_of_the_set_up = trouble.kind in _OF_THE_SET_UP
        if self.is_reference:
            # Only a reference that has broken the verifier's tools is no right answer.
            if not is_of_the_set_up or trouble.kind == Kind.NETWORK:
                return False
        elif reference := await self.reference(of_now=of_now):
            return reference.status == "scored"
        untouched = await self._outcome(nop, of_now=of_now)
        if untouched.status == "scored" or (is_of_the_set_up and untouched.trouble == Kind.NO_REWARD):
            return True
        if self.is_reference:
            return False
        # The untouched image is no control for a program that the agent was told to supply.
        missing = causes.missing_program(trouble)
        return True if missing and is_named_as_the_job(missing, self.task) else None

    async def full_keys(self) -> frozenset[str]:
        """The keys of reward.json on which the reference earns the full reward."""
        if self.conditions.full_keys is not None:
            return self.conditions.full_keys
        reference = None if self.conditions.is_control else await self.reference()
        return frozenset(reference.rewards if reference and reference.passed else ())

    async def reports_tests(self, step: str) -> bool | None:
        """Whether a pass leaves a report of its tests. None with no passing reference, as a failure may print more."""
        reference = await self.reference()
        if not (reference and reference.passed):
            return None
        return causes.reports_tests(reference.log(f"steps/{step}/verifier/" if step else "verifier/"))
