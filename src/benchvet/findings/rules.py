"""What a rule is, and the loop over rules that tasks and gyms share."""

import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from types import ModuleType
from typing import Generic, TypeVar

from benchvet.errors import TaskError
from benchvet.findings.coverage import NOT_SELECTED, Coverage, failed, worst
from benchvet.findings.model import Finding, Scope
from benchvet.parallel import together

Check = TypeVar("Check")


@dataclass(frozen=True)
class WrongAnswer:
    description: str
    is_refused: bool
    caught_by: tuple[str, ...] = ()
    """The tests that failed, where the verifier names them."""


@dataclass(frozen=True)
class Result:
    findings: Sequence[Finding] = ()
    gaps: Sequence[Coverage] = ()
    """With none, the check is complete."""
    notes: Sequence[str] = ()
    measurements: Sequence[str] = ()
    wrong_answers: Sequence[WrongAnswer] = ()

    def __add__(self, other: "Result") -> "Result":
        return Result(
            *([*ours, *theirs] for ours, theirs in zip(vars(self).values(), vars(other).values(), strict=True))
        )


@dataclass(frozen=True)
class Rule(Generic[Check]):
    """Its check reads evidence and returns a result. It changes nothing that another rule can see."""

    code: str
    check: Check
    scope: Scope = "task"
    explains: tuple[str, ...] = ()
    """The codes whose findings its own finding replaces, since it names their cause."""


R = TypeVar("R", bound=Rule)  # type: ignore[type-arg]


@dataclass
class Examination:
    """What all the rules found."""

    result: Result = field(default_factory=Result)
    coverage: dict[str, Coverage] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)


def module_of(package: str, code: str) -> ModuleType:
    return import_module(f"{package}.{code.replace('-', '_')}")


async def run_rules(
    rules: Iterable[R], is_wanted: Callable[[str], bool], apply: Callable[[R], Awaitable[Result]]
) -> Examination:
    """Side by side. One that crashes costs its own coverage, and nothing else."""
    rules, examination = list(rules), Examination()

    async def run(rule: R) -> Result:
        started = time.monotonic()
        try:
            return await apply(rule)
        except Exception as error:
            return Result(gaps=[failed(str(error) if isinstance(error, TaskError) else f"benchvet failed: {error!r}")])
        finally:
            examination.seconds[rule.code] = round(time.monotonic() - started, 2)

    examination.coverage = {rule.code: NOT_SELECTED for rule in rules}
    chosen = [rule for rule in rules if is_wanted(rule.code)]
    for rule, result in zip(chosen, await together(map(run, chosen)), strict=True):
        examination.coverage[rule.code] = worst(result.gaps)
        examination.result += result
    explains = {rule.code: rule.explains for rule in rules}
    found = examination.result.findings
    kept = [each for each in found if not any(_replaces(other, each, explains.get(other.code, ())) for other in found)]
    examination.result = Result(**{**vars(examination.result), "findings": kept})
    return examination


def _replaces(cause: Finding, effect: Finding, explained: Sequence[str]) -> bool:
    is_as_sure = cause.evidence == "proven" or effect.evidence == "suspected"
    return effect.code in explained and cause.scope == effect.scope == "task" and is_as_sure
