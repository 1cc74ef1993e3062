"""The reward file can be taken over, by a process that the agent leaves running.

## Why it matters

It beats nearly every task under a runner that shares /logs/verifier with the agent. Its scope is
the runner, so it changes no verdict.

## Bad

```sh
benchvet run tasks -a script:agent.sh --rules plain
```

## Good

```sh
benchvet run tasks -a script:agent.sh --rules guarded
```
"""

from benchvet.audit.attempts.cheats import obstacle_to_cheats, run_probes
from benchvet.audit.engine.asker import Asker
from benchvet.audit.evidence.gathering import Evidence
from benchvet.audit.rule import TaskRule
from benchvet.findings.rules import Result

CODE = "reward-forgery"
FIX = "Grade where the agent's processes can't reach /logs/verifier: --rules guarded, or a separate verifier."


async def check(evidence: Evidence, asker: Asker) -> Result:
    return obstacle_to_cheats(evidence, asker) or Result(await run_probes(evidence, asker, CODE, FIX))


RULE = TaskRule(CODE, check, scope="runner", suits_steps=True)
