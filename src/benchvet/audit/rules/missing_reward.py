"""The verifier writes no usable reward for a wrong answer.

## Why it matters

Other runners report such a trial as an error and not as a 0. Where errors are left out, the pass rate is too high.

## Bad

```sh
set -e
pytest /tests  # a failure ends the script here
echo 1 >/logs/verifier/reward.txt
```

## Good

```sh
set -e
echo 0 >/logs/verifier/reward.txt
pytest /tests
echo 1 >/logs/verifier/reward.txt
```
"""

from benchvet.agents.scripted import nop
from benchvet.audit.engine.asker import Asker
from benchvet.audit.engine.confirming import prove
from benchvet.audit.evidence.gathering import Evidence
from benchvet.audit.rule import NO_STEADY_REWARD, TaskRule
from benchvet.findings.model import Finding
from benchvet.findings.rules import Result
from benchvet.trials.outcome import Kind, Outcome
from benchvet.variants.values import JUNK

CODE = "missing-reward"
_FIX = "Write 0 to /logs/verifier/reward.txt before the tests run, and the real reward after them."
_MOST_FILES = 4


def _lacks_a_reward(outcome: Outcome) -> bool:
    return outcome.trouble in (Kind.NO_REWARD, Kind.BAD_REWARD)


async def check(evidence: Evidence, asker: Asker) -> Result:
    if not evidence.controls.is_solved:
        return NO_STEADY_REWARD
    if _lacks_a_reward(asker.nop) and _lacks_a_reward(outcome := await asker.confirm(nop)):
        finding = Finding(
            code=CODE,
            evidence="proven",
            summary=f"Doing nothing gets no reward, not even 0: {outcome.cause}.",
            fix=_FIX,
            command=asker.case.command("nop"),
            logs=asker.log.keep_logs("nop", outcome),
        )
        return Result([finding])
    if not (answer := evidence.answer):
        return Result()
    for output in answer.requested[:_MOST_FILES]:
        edits = {output.path: f"{JUNK}\n".encode()}
        if _lacks_a_reward(outcome := await answer.ask(asker, edits)):
            summary = f"With nonsense in {output.path} there is no reward, not even 0: {outcome.cause}."
            finding = Finding(code=CODE, evidence="proven", summary=summary, fix=_FIX)
            script = answer.script(asker, f"The solution, with nonsense in {output.path}.", edits)
            return Result([await prove(asker, finding, script, _lacks_a_reward)])
    return Result()


RULE = TaskRule(CODE, check)
