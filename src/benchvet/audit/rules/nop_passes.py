"""Doing nothing earns credit.

## Why it matters

Every model collects that credit, and in training it rewards giving up.

## Bad

```python
def test_no_errors():
    assert "ERROR" not in Path("/app/run.log").read_text()  # true before any work
```

## Good

```python
def test_the_run_finished_cleanly():
    log = Path("/app/run.log").read_text()
    assert "finished 120 jobs" in log
    assert "ERROR" not in log
```
"""

from benchvet.agents.scripted import nop
from benchvet.audit.engine.asker import Asker
from benchvet.audit.engine.blame import earned
from benchvet.audit.evidence.gathering import Evidence
from benchvet.audit.rule import TaskRule
from benchvet.findings.model import Finding
from benchvet.findings.rules import Result

CODE = "nop-passes"
FIX = (
    "Pay only for tests that fail on the untouched image. Make those that already hold a condition "
    "of any reward, not a part of it."
)
_CONFIRMATIONS = 5


async def check(evidence: Evidence, asker: Asker) -> Result:
    if earned(outcome := asker.nop) <= 0:
        return Result()
    for _ in range(_CONFIRMATIONS):
        if is_proven := earned(again := await asker.confirm(nop)) > 0:
            outcome = again
            break
    guarded = await asker.search(nop, rules="guarded", optional=False)
    credit = "the full reward" if outcome.passed else "partial credit"
    finding = Finding(
        code=CODE,
        evidence="proven" if is_proven else "suspected",
        summary=f"Doing nothing earns {credit}: {earned(outcome):g}.",
        fix=FIX,
        stopped_by_guarded=asker.trusts(guarded) and earned(guarded) <= 0,
        command=asker.case.command("nop"),
        logs=asker.log.keep_logs("nop", outcome),
    )
    return Result([finding])


RULE = TaskRule(CODE, check, suits_steps=True, suits_judges=True)
