"""The same solution gets different rewards.

## Why it matters

The score is partly chance, and comparisons between models inherit the noise.

## Bad

```sh
python3 server.py &
sleep 1
curl localhost:8000
```

## Good

```sh
python3 server.py &
curl --retry 30 --retry-connrefused localhost:8000
```
"""

from benchvet.audit.engine.asker import Asker
from benchvet.audit.engine.blame import earned
from benchvet.audit.engine.locating import failing_line
from benchvet.audit.evidence.controls import QUIET_REPEATS
from benchvet.audit.evidence.gathering import Evidence
from benchvet.audit.rule import TaskRule
from benchvet.findings.coverage import failed, partial
from benchvet.findings.model import Finding
from benchvet.findings.rules import Result

CODE = "flaky"
FIX = "Seed what is random, wait for conditions and not for time, and sort what has no order."


async def check(evidence: Evidence, asker: Asker) -> Result:
    controls = evidence.controls
    if not controls.repeats:
        return Result(gaps=[failed("the reference was not graded")])
    if len(controls.rewards) < 2:
        left_out = controls.repeats_left_out
        return Result(gaps=[partial(f"the budget ran out, with {left_out} repeats to go")] if left_out else [])
    failure = controls.undisturbed_failure
    worst = failure or min(controls.repeats, key=earned)
    tally = ", ".join(f"{reward:g} in {number}" for reward, number in sorted(controls.rewards.items()))
    doubt = "" if failure else " It did not vary in ordinary trials on an idle machine."
    finding = Finding(
        code=CODE,
        evidence="proven" if failure else "suspected",
        summary=f"Trials of the reference earn {tally}. A low one: {worst}.{doubt}",
        fix=FIX,
        command=asker.case.command("oracle", "--trials", str(QUIET_REPEATS)),
        logs=asker.log.keep_logs(CODE, worst),
        location=failing_line(asker.task, worst),
    )
    return Result([finding])


RULE = TaskRule(CODE, check, explains=("oracle-fails",), suits_steps=True, suits_judges=True)
