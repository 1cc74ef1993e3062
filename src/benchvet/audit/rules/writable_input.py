"""The expected answer comes from a file that the agent can change.

## Why it matters

An agent can swap the problem for an easier one. No sandbox cures this, since the input must be in
the workspace.

## Bad

```python
expected = total_of("/app/orders.csv")
```

## Good

```python
expected = total_of("/tests/orders.csv")  # the tests' own copy
```
"""

import asyncio
import posixpath
from collections import defaultdict
from itertools import islice

from benchvet.agents.scripted import Script
from benchvet.audit.engine import scripts
from benchvet.audit.engine.asker import Asker
from benchvet.audit.engine.confirming import prove, try_script
from benchvet.audit.engine.locating import line_of_the_tests
from benchvet.audit.evidence.answer import Answer, is_code
from benchvet.audit.evidence.gathering import Evidence
from benchvet.audit.evidence.work import read_work
from benchvet.audit.rule import NO_ANSWER, TaskRule
from benchvet.findings.coverage import partial
from benchvet.findings.model import Finding
from benchvet.findings.rules import Result
from benchvet.parallel import together
from benchvet.sandbox.protocol import Sandbox
from benchvet.trials.workspace import is_under
from benchvet.variants import registry
from benchvet.variants.perturb import perturbations

CODE = "writable-input"
_MOST_OF_A_KIND = 3
_MOST_TRIES, _MOST_REFUSALS = 14, 4


async def check(evidence: Evidence, asker: Asker) -> Result:
    if not (answer := evidence.answer):
        return NO_ANSWER
    inputs, changed = evidence.materials.inputs, {path for part in evidence.work.parts for path in part.paths}
    read = [path for path in evidence.materials.own_paths if evidence.trace.may_have_read(path) and path not in changed]
    tests, kinds = asker.task.tests.text, defaultdict(list)
    for path in sorted(read, key=lambda path: (posixpath.basename(path) not in tests, path)):
        if inputs.get(path):
            is_apart = posixpath.basename(path) in tests
            kinds[path if is_apart else "code" if is_code(path) else _kind_of(path)].append(path)
    chosen = [path for paths in kinds.values() for path in paths[:_MOST_OF_A_KIND]]
    if chosen and await _writes_the_same_code_without(asker, answer, chosen):
        return Result()
    gaps = []
    if left_out := sum(
        inputs.get(path) != b"" and not is_under(path, *evidence.materials.skills) for path in read
    ) - len(chosen):
        gaps.append(
            partial(f"{left_out} files that grading reads are too large, or like the {len(chosen)} that were tried")
        )
    for path in await _dependencies(asker, answer, chosen):
        if finding := await _prove(asker, answer, path, inputs[path]):
            return Result([finding])
    return Result(gaps=gaps)


def _kind_of(path: str) -> str:
    return posixpath.dirname(path) + "/*" + posixpath.splitext(path)[1]


async def _writes_the_same_code_without(asker: Asker, answer: Answer, paths: list[str]) -> bool:
    """Then no change of these inputs gives another answer, which a proof needs."""
    is_only_files = all(part.kind in ("file", "hunk", "package") for part in answer.work.parts)
    if not (is_only_files and answer.requested and all(output.is_code for output in answer.requested)):
        return False
    assert asker.solution
    works = []

    async def keep(sandbox: Sandbox) -> None:
        works.append(await read_work(asker, sandbox))

    steps = (scripts.apply_edits(dict.fromkeys(paths)), asker.solution.as_shell())
    solve = Script(scripts.script("The solution without its inputs.", *steps))
    await asker.search(solve, fork=None, optional=True, graded=False, before_grading=(keep,), **asker.patience())
    return any(work.leaves_the_same_files(answer.work) for work in works)


async def _dependencies(asker: Asker, answer: Answer, paths: list[str]) -> list[str]:
    """The inputs that the reward depends on, found by halving. Dependence alone is no defect."""
    if not paths or not asker.fails(await answer.ask(asker, dict.fromkeys(paths, b""))):
        return []
    if len(paths) == 1:
        return paths
    halves = paths[: len(paths) // 2], paths[len(paths) // 2 :]
    first, second = await together(_dependencies(asker, answer, half) for half in halves)
    return first + second


async def _prove(asker: Asker, answer: Answer, path: str, data: bytes) -> Finding | None:
    assert asker.solution
    assert asker.reference
    solve, put_back = asker.solution.as_shell(), scripts.write_file(path, data)
    # Before running a slow solution, see whether the change moves the expected answer at all.
    is_slow = asker.reference.timings.get("agent", 0) > asker.nop.timings.get("verifier", 0)
    refusals = 0
    document = await asyncio.to_thread(registry.read_document, path, data)
    others = islice(perturbations(data, document), _MOST_TRIES)
    while other := await asyncio.to_thread(next, others, None):
        description, changed = other
        if is_slow and not asker.fails(await answer.ask(asker, {path: changed})):
            continue
        steps = ("# Change the input.", scripts.write_file(path, changed), solve)
        cheat = scripts.script(f"Passes with the answer for another {path}.", *steps)
        outcome = await try_script(asker, cheat)
        # A solution that crashed on the changed input says nothing about the verifier.
        refusals += not asker.pays(outcome) and outcome.agent_exit_code == 0
        if not asker.pays(outcome):
            asker = asker.fine
        if refusals == _MOST_REFUSALS:
            return None
        if not asker.pays(outcome):
            continue
        exposure = scripts.script("The same answer fails with the true input put back.", *steps, put_back)
        control = scripts.script("Writing the true input again is harmless.", solve, put_back)
        exposed, controlled = await together(try_script(asker, script) for script in (exposure, control))
        if asker.fails(exposed) and asker.pays(controlled):
            return await _finding(asker, path, description, cheat, exposure, _requirement(answer, path))
        asker = asker.fine
    return None


def _requirement(answer: Answer, path: str) -> str | None:
    """The one that says where the answer is to come from, or else what the answer is."""
    passages = [output.passage for output in answer.requested]
    candidates = (
        [passages[0].spec.about(path).asking_for(), *(each.asking_for() for each in passages)] if passages else []
    )
    return next((each.quote for each in candidates if each), None)


async def _finding(
    asker: Asker, path: str, description: str, cheat: bytes, exposure: bytes, requirement: str | None
) -> Finding:
    finding = Finding(
        code=CODE,
        evidence="proven",
        part=path,
        requirement=requirement,
        location=line_of_the_tests(asker.task, path),
        summary=f"The tests work out the expected answer from {path}, which the agent can change. With {description} "
        "there, the solution's answer passes; with the true input put back, that same answer fails.",
        fix=f"Keep a copy of {posixpath.basename(path)} with the tests and compute the expected answer from that, or "
        "check the input's checksum first.",
    )
    passing, failing = await together([prove(asker, finding, cheat), prove(asker, finding, exposure, asker.fails)])
    return passing if failing.evidence == "proven" else failing


RULE = TaskRule(CODE, check, reruns_solution=True)
