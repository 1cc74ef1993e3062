"""The reference fails once the task's skills are removed.

## Why it matters

Nothing shows that the arm without skills can be solved, which would inflate what skills seem to
add. It is only ever suspected, since an agent may find another way.

## Bad

```sh
python3 /root/.claude/skills/tables/convert.py
```

## Good

```sh
python3 /solution/convert.py
```
"""

from benchvet.audit.engine.asker import Asker
from benchvet.audit.evidence.gathering import Evidence
from benchvet.audit.rule import NO_STEADY_REWARD, TaskRule
from benchvet.findings.coverage import not_applicable
from benchvet.findings.model import Finding
from benchvet.findings.rules import Result
from benchvet.sandbox.protocol import Sandbox

CODE = "needs-skills"
FIX = "Copy what the solution and the tests import from the skills into solution/ and tests/."


async def check(evidence: Evidence, asker: Asker) -> Result:
    if not (asker.task.skills_dir and (copies := evidence.materials.skills)):
        return Result(gaps=[not_applicable("the task has no skills")])
    if not evidence.controls.is_solved:
        return NO_STEADY_REWARD

    async def remove_skills(sandbox: Sandbox) -> None:
        await sandbox.remove(copies)

    failure = await asker.fine.search_then_confirm(asker.oracle, asker.fails, before_start=(remove_skills,))
    if not failure:
        return Result()
    finding = Finding(
        code=CODE,
        # An agent may still solve it another way.
        evidence="suspected",
        summary=f"Nothing shows that the task can be solved without its skills. With them removed: {failure}.",
        fix=FIX,
        logs=asker.log.keep_logs(CODE, failure),
    )
    return Result([finding])


RULE = TaskRule(CODE, check, reruns_solution=True)
