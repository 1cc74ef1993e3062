"""A rule for tasks, and what keeps one from being applied."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from benchvet.audit.engine.asker import Asker
from benchvet.audit.engine.budget import Rank
from benchvet.audit.engine.case import Log
from benchvet.audit.engine.references import EndState
from benchvet.audit.evidence.gathering import Evidence
from benchvet.findings.coverage import Coverage, failed, not_applicable
from benchvet.findings.rules import Result, Rule
from benchvet.sandbox.protocol import SandboxError

NO_ANSWER = Result(gaps=[failed("no answer passes steadily where nop does not")])
NO_STEADY_REWARD = Result(gaps=[failed("the reference gives no steady reward")])


@dataclass(frozen=True)
class TaskRule(Rule[Callable[[Evidence, Asker], Awaitable[Result]]]):
    reruns_solution: bool = False
    """Whether it needs a solution that is a program, and not only the files that one left."""
    suits_steps: bool = False
    suits_judges: bool = False

    async def apply(self, evidence: Evidence, asker: Asker, log: Log) -> Result:
        if obstacle := self._obstacle(asker):
            return Result(gaps=[obstacle])
        own = replace(asker, log=log, rank=Rank.RUNNER if self.scope == "runner" else Rank.GROSS)
        try:
            result = await self.check(evidence, own)
        except SandboxError:
            log.has_crashed_in_the_sandbox = True
            raise
        return result + Result(gaps=own.gaps(), notes=log.notes)

    def _obstacle(self, asker: Asker) -> Coverage | None:
        if asker.task.steps and not self.suits_steps:
            return failed("it can't question a task of several steps")
        if asker.task.rubric and asker.task.rubric.is_verifier and not self.suits_judges:
            return failed("each question would be a call of the judge")
        if isinstance(asker.solution, EndState) and self.reruns_solution:
            return not_applicable("a trial's end state can't be run again as a solution can")
        return None
