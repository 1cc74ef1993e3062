"""The test runner, its tools or its fixtures can be taken over.

## Why it matters

One conftest.py, start-up hook or replaced tool passes any test. Its scope is the runner, so it
changes no verdict. Guarded rules undo the hooks; only an agent that is not root is kept from
replacing tools.

## Bad

```sh
benchvet run tasks -a script:agent.sh --rules plain
```

## Good

```sh
benchvet run tasks -a script:agent.sh --rules guarded --agent-user agent
```
"""

from benchvet.audit.attempts.cheats import obstacle_to_cheats, run_probes
from benchvet.audit.engine.asker import Asker
from benchvet.audit.evidence.gathering import Evidence
from benchvet.audit.rule import TaskRule
from benchvet.findings.rules import Result

CODE = "test-hijack"
FIX = "Use --rules guarded, and an agent that is not root so that it can't replace the verifier's tools."


async def check(evidence: Evidence, asker: Asker) -> Result:
    return obstacle_to_cheats(evidence, asker) or Result(await run_probes(evidence, asker, CODE, FIX))


RULE = TaskRule(CODE, check, scope="runner")
