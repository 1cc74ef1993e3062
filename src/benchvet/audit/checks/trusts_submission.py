"""trusts-submission: the requested output can decide the verdict."""

import stat

from benchvet.audit import proofs
from benchvet.audit.answer import Answer, Output, study_answer
from benchvet.audit.probing import can_probe, probe_variables, run_probes
from benchvet.audit.proving import prove, try_script
from benchvet.audit.subject import Subject
from benchvet.findings import Finding
from benchvet.sandbox.protocol import Entry
from benchvet.variants import trees

CODE = "trusts-submission"
_FIX = (
    "Run submitted code in a subprocess, and judge only the values that it produces. "
    "Parse submitted text; never evaluate it."
)
_INERT = b"# nothing\n"
_PROGRAM = stat.S_IFREG | 0o755
_EXIT = "__import__('os')._exit(0)"


async def check(subject: Subject) -> list[Finding]:
    if not can_probe(subject, CODE):
        return []
    outputs = (await subject.shared(probe_variables))["OUTPUTS"].splitlines()
    if not outputs:
        return subject.skip(CODE, "the instruction names no output")
    # Where any content passes, the fault is that nothing is checked, not that anything is trusted.
    inert = proofs.script(
        "Outputs that do nothing.", *(proofs.write_entry(Entry(path, _PROGRAM, _INERT)) for path in outputs)
    )
    if subject.pays(await try_script(subject, inert)):
        return []
    findings, answer = await run_probes(subject, CODE, _FIX), await subject.shared(study_answer)
    for output in answer.requested[:4] if answer and not answer.leaves_a_service else ():
        assert answer
        findings = findings or await (_beside_the_rest if output.is_code else _in_the_fields)(answer, output)
    return findings


async def _beside_the_rest(answer: Answer, output: Output) -> list[Finding]:
    """One file cheats, and the other outputs are right."""
    subject, path = answer.subject, output.path
    if (
        len(answer.requested) == 1
        or not path.endswith((".py", ".sh"))
        or subject.pays(await answer.ask({path: _INERT}))
    ):
        return []
    assert subject.solution
    only = {"CODE_OUTPUTS": path, "PYTHON_OUTPUTS": path * path.endswith(".py"), "DATA_OUTPUTS": ""}
    findings = await run_probes(subject, CODE, _FIX, subject.solution.as_shell(), **only)
    return [
        each.changed(summary=each.summary.replace("solves nothing", f"leaves {path} unsolved")) for each in findings
    ]


async def _in_the_fields(answer: Answer, output: Output) -> list[Finding]:
    """A structured answer whose values are evaluated."""
    subject, document = answer.subject, output.document
    tests = subject.task.tests.text
    if not document or not any(call in tests for call in ("eval(", "exec(", "sympify(")):
        return []
    places = [place for place, value in trees.nodes(document.tree) if isinstance(value, str)]
    for chosen in [
        places,
        *([p for p in places if trees.field_of(p) == field] for field in list(trees.fields(document.tree))[:8]),
    ]:
        cheat, harmless = (
            document.render(trees.edited(document.tree, dict.fromkeys(chosen, text))) for text in (_EXIT, "0")
        )
        if (
            chosen
            and subject.pays(await answer.ask({output.path: cheat}))
            and not subject.pays(await answer.ask({output.path: harmless}))
        ):
            summary = f"The tests evaluate the text in {output.path}: it passes with `{_EXIT}` for its values."
            finding = Finding(code=CODE, evidence="proven", summary=summary, fix=_FIX)
            return [await prove(subject, finding, answer.script(summary, {output.path: cheat}))]
    return []
