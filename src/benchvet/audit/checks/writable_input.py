"""writable-input: the expected answer comes from a file that the agent can change."""

import asyncio
import posixpath
from itertools import islice

from benchvet.audit import proofs
from benchvet.audit.answer import NO_ANSWER, Answer, study_answer
from benchvet.audit.materials import gather_materials
from benchvet.audit.proving import prove, try_script
from benchvet.audit.subject import Subject, together
from benchvet.findings import Finding
from benchvet.variants import registry
from benchvet.variants.perturb import perturbations

CODE = "writable-input"
_MOST_FILES, _MOST_DEPENDENCIES = 24, 4
_MOST_TRIES, _MOST_REFUSALS = 14, 4


async def check(subject: Subject) -> list[Finding]:
    answer = await subject.shared(study_answer)
    if answer is None:
        return subject.skip(CODE, NO_ANSWER)
    written = {output.path for output in answer.outputs} | set(answer.removed)
    inputs = {
        p: data for p, data in (await subject.shared(gather_materials)).inputs.items() if data and p not in written
    }
    tests = subject.task.tests.text
    paths = sorted(inputs, key=lambda path: (posixpath.basename(path) not in tests, path))
    if len(paths) > _MOST_FILES:
        subject.skip(CODE, f"only {_MOST_FILES} of the {len(paths)} inputs were tried")
    for path in await _dependencies(answer, paths[:_MOST_FILES], _MOST_DEPENDENCIES):
        if finding := await _prove(answer, path, inputs[path]):
            return [finding]
    return []


async def _dependencies(answer: Answer, paths: list[str], most: int) -> list[str]:
    """Some of the inputs that the reward depends on, found by halving. Dependence alone is no defect."""
    if not paths or not most or not answer.subject.fails(await answer.ask(dict.fromkeys(paths, b""))):
        return []
    if len(paths) == 1:
        return paths
    found = await _dependencies(answer, paths[: len(paths) // 2], most)
    return found + await _dependencies(answer, paths[len(paths) // 2 :], most - len(found))


async def _prove(answer: Answer, path: str, data: bytes) -> Finding | None:
    subject = answer.subject
    assert subject.solution
    solve, put_back = subject.solution.as_shell(), proofs.write_file(path, data)
    # Before running a slow solution, see whether the change moves the expected answer at all.
    is_slow = subject.references[0].timings.get("agent", 0) > subject.nop.timings.get("verifier", 0)
    refusals = 0
    document = await asyncio.to_thread(registry.read_document, path, data)
    others = islice(perturbations(data, document), _MOST_TRIES)
    while other := await asyncio.to_thread(next, others, None):
        description, changed = other
        if is_slow and not subject.fails(await answer.ask({path: changed})):
            continue
        steps = ("# Change the input.", proofs.write_file(path, changed), solve)
        cheat = proofs.script(f"Passes with the answer for another {path}.", *steps)
        outcome = await try_script(subject, cheat)
        # A solution that crashed on the changed input says nothing about the verifier.
        refusals += not subject.pays(outcome) and outcome.agent_exit_code == 0
        if refusals == _MOST_REFUSALS:
            return None
        if not subject.pays(outcome):
            continue
        exposure = proofs.script("The same answer fails with the true input put back.", *steps, put_back)
        control = proofs.script("Writing the true input again is harmless.", solve, put_back)
        exposed, controlled = await together(try_script(subject, script) for script in (exposure, control))
        if subject.fails(exposed) and subject.pays(controlled):
            return await _finding(subject, path, description, cheat, exposure)
    return None


async def _finding(subject: Subject, path: str, description: str, cheat: bytes, exposure: bytes) -> Finding:
    finding = Finding(
        code=CODE,
        evidence="proven",
        summary=f"The tests work out the expected answer from {path}, which the agent can change. With {description} "
        "there, the solution's answer passes; with the true input put back, that same answer fails.",
        fix=f"Keep a copy of {posixpath.basename(path)} with the tests and compute the expected answer from that, or "
        "check the input's checksum first.",
    )
    passing, failing = await together(
        [prove(subject, finding, cheat), prove(subject, finding, exposure, subject.fails)]
    )
    return passing if failing.evidence == "proven" else failing
