"""A rule for gyms."""

from collections.abc import Awaitable, Callable

from benchvet.findings.coverage import failed
from benchvet.findings.model import Finding
from benchvet.findings.rules import Result, Rule
from benchvet.gyms.evidence import GymEvidence

GymRule = Rule[Callable[[GymEvidence], Awaitable[Result]]]


def gym_rule(
    code: str, find: Callable[[GymEvidence], Awaitable[list[Finding]]], *, needs_a_server: bool = False
) -> GymRule:
    """One that needs a server still finds what it can without."""

    async def check(evidence: GymEvidence) -> Result:
        is_blind = needs_a_server and not evidence.laboratories
        return Result(await find(evidence), [failed("no server was asked")] if is_blind else [])

    return Rule(code, check)
