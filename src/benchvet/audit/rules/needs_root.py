"""The reference passes only as root.

## Why it matters

Runners that drop privileges score every model 0. It is the task's fault where the task names the
agent's user.

## Bad

```dockerfile
RUN mkdir /output
USER dev
```

## Good

```dockerfile
RUN install -d -o dev /output
USER dev
```
"""

from dataclasses import replace

from benchvet.audit.engine.asker import Asker
from benchvet.audit.engine.budget import Rank
from benchvet.audit.evidence.gathering import Evidence
from benchvet.audit.rule import NO_STEADY_REWARD, TaskRule
from benchvet.findings.model import Finding
from benchvet.findings.rules import Result
from benchvet.trials.workspace import agent_user_of

CODE = "needs-root"
_ORDINARY_USER = "agent"


async def check(evidence: Evidence, asker: Asker) -> Result:
    reference = asker.reference
    if not (reference and reference.status != "errored" and evidence.controls.is_stable):
        return NO_STEADY_REWARD
    user = agent_user_of(asker.task, asker.image)
    if asker.agent_is_root:
        return Result(await _as_ordinary_user(replace(asker, rank=Rank.RUNNER)) if reference.passed else [])
    if reference.passed or not await asker.search_then_confirm(asker.oracle, lambda o: o.passed, agent_user="root"):
        return Result()
    finding = Finding(
        code=CODE,
        evidence="proven" if asker.trusts(reference) else "suspected",
        summary=f"The task's agent is {user}, but the reference passes only as root. As {user}: {reference}.",
        fix=f"Give {user} the folders and tools that the work needs, in the Dockerfile.",
        command=asker.case.command("oracle"),
        logs=asker.log.keep_logs(CODE, reference),
    )
    return Result([finding])


async def _as_ordinary_user(asker: Asker) -> list[Finding]:
    failure = await asker.search_then_confirm(asker.oracle, asker.fails, agent_user=_ORDINARY_USER, owns_workspace=True)
    if failure is None:
        return []
    return [
        Finding(
            code=CODE,
            evidence="proven",
            scope="runner",
            summary=f"The reference passes as root. As an ordinary user who owns {asker.workdir}: {failure}.",
            fix='Run agents as root here (agent.user = "root"), or keep the work inside the workspace.',
            command=asker.case.command("oracle", "--agent-user", _ORDINARY_USER),
            logs=asker.log.keep_logs("needs-root", failure),
        )
    ]


RULE = TaskRule(CODE, check, explains=("oracle-fails",), reruns_solution=True, suits_steps=True)
