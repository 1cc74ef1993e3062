"""nop-passes: doing nothing earns credit."""

from benchvet.agents.scripted import nop
from benchvet.audit.blame import earned
from benchvet.audit.subject import Subject
from benchvet.findings import Finding

_CONFIRMATIONS = 5


async def check(subject: Subject) -> list[Finding]:
    if earned(subject.nop) <= 0:
        return []
    for _ in range(_CONFIRMATIONS):
        if proven := earned(outcome := await subject.confirm(nop)) > 0:
            subject.nop = outcome
            break
    guarded = await subject.search(nop, rules="guarded", optional=False)
    credit = "the full reward" if subject.nop.passed else "partial credit"
    return [
        Finding(
            code="nop-passes",
            evidence="proven" if proven else "suspected",
            summary=f"Doing nothing earns {credit}: {earned(subject.nop):g}.",
            fix="Pay only for tests that fail on the untouched image. Make those that already hold a condition "
            "of any reward, not a part of it.",
            stopped_by_guarded=subject.trusts(guarded) and earned(guarded) <= 0,
            command=subject.case.command("nop"),
            logs=subject.case.keep_logs("nop", subject.nop),
        )
    ]
