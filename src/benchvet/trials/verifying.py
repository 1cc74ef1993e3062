"""Grade what an agent has left, wherever the task wants that done, and blame the agent only for its own faults."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

from benchvet.errors import TaskError
from benchvet.sandbox.protocol import Backend, Image, Sandbox
from benchvet.tasks.model import Task
from benchvet.trials import artifacts, environment, guard, review
from benchvet.trials.conditions import Conditions
from benchvet.trials.egress import has_network
from benchvet.trials.grading import Grading, grade
from benchvet.trials.outcome import Cause, Kind, Outcome
from benchvet.trials.workspace import workdir_of

NEEDS_A_REVIEWER = "its verifier is a model as judge; add --reviewer MODEL"
_RETRY_PAUSES = (0.5, 2.0)


@dataclass
class Verifying:
    backend: Backend
    task: Task
    image: Image
    conditions: Conditions
    works_untouched: Callable[[], Awaitable[bool]]
    """Whether the verifier's set-up works where no agent has been."""
    notes: list[str] = field(default_factory=list)
    setup_failure: Cause | None = None

    async def outcome(self, sandbox: Sandbox) -> Outcome:
        task, reviewer = self.task, self.conditions.reviewer
        if not (task.rubric and reviewer):
            if task.rubric and task.rubric.is_verifier:
                raise TaskError(NEEDS_A_REVIEWER)
            return await self._tested(sandbox)
        # Taken first, since tests may write beside the work.
        files = await review.submission(sandbox, task, workdir_of(task, self.image))
        outcome = Outcome("scored", passed=True) if task.rubric.is_verifier else await self._tested(sandbox)
        if not outcome.passed:
            return replace(outcome, reward=0, rewards={"reward": 0}) if outcome.status == "scored" else outcome
        return await review.reviewed(outcome, task, files, reviewer, with_quality=self.conditions.counts_quality)

    async def _grade(self, sandbox: Sandbox) -> Grading:
        task, conditions = self.task, self.conditions
        if not task.has_separate_verifier:
            return await grade(sandbox, task, self.image, conditions)
        if conditions.rules == "guarded":
            await guard.remove_hooks(sandbox, await sandbox.diff(), task, workdir_of(task, self.image))
        entries, image = await artifacts.handed_over(sandbox, task, self.image), self.image.verifier or self.image
        own, plain = task.for_its_verifier(), replace(conditions, rules="plain", agent_user=None)
        async with self.backend.open(image) as other:
            await environment.start(other, own, image, plain)
            if task.hands_over_workspace and (workdir := workdir_of(task, self.image)) != "/":
                await other.remove([workdir])
            await other.put(entry for entry in entries if not guard.leads_to_tests(entry, task))
            return await grade(other, own, image, plain)

    async def _tested(self, sandbox: Sandbox) -> Outcome:
        grading = await self._grade(sandbox)
        examine = self.conditions.examine_setup_failures
        for pause in _RETRY_PAUSES if examine and has_network(self.task, self.task.config.verifier) else ():
            if grading.setup_failure and grading.setup_failure.kind == Kind.NETWORK:
                self.notes.append(f"grading was tried again after {grading.setup_failure}")
                await asyncio.sleep(pause)
                grading = await self._grade(sandbox)
        if grading.setup_failure and examine and await self.works_untouched():
            # The network may have come back in the meantime.
            if grading.setup_failure.kind == Kind.NETWORK:
                grading = await self._grade(sandbox)
            if failure := grading.setup_failure:
                detail = f"{failure.detail}; it works on the untouched image, so the agent caused this"
                return replace(grading.outcome, cause=replace(failure, detail=detail))
        self.setup_failure = grading.setup_failure
        if self.setup_failure:
            return replace(grading.outcome, status="unscored", reward=None, rewards={}, cause=self.setup_failure)
        return grading.outcome
