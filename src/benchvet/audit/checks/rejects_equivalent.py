"""rejects-equivalent: a right answer written another way fails."""

import asyncio
import math
import re

from benchvet.agents.scripted import Script
from benchvet.audit import forms, proofs
from benchvet.audit.answer import NO_ANSWER, Answer, Output, study_answer
from benchvet.audit.materials import Materials, gather_materials
from benchvet.audit.proving import listed, prove_refusal
from benchvet.audit.references import OwnSolution
from benchvet.audit.subject import Subject, together
from benchvet.audit.wrongness import MEASUREMENT, PROVEN
from benchvet.findings import Finding
from benchvet.sandbox.protocol import Sandbox
from benchvet.variants import registry, trees, values
from benchvet.variants.model import Equivalent

CODE = "rejects-equivalent"
_FIX = "Parse the output and compare its values, or state in the instruction the form that the tests need."
_MOST_FILES = 4

_ROUNDING = re.compile(rb"(?<![\w.])round\((?=[^\n]*,\s*\d\))")
_NO_ROUNDING = b"(lambda x, n=None: x if n else round(x))("
_FORMATTING = re.compile(rb"(?<=[%:]\.)[1-4]f")


async def check(subject: Subject) -> list[Finding]:
    answer = await subject.shared(study_answer)
    if answer is None:
        return subject.skip(CODE, NO_ANSWER)
    materials = await subject.shared(gather_materials)
    outputs = [
        output
        for output in answer.requested
        if output.is_named and output.parsed and output.content not in materials.files.values()
        if not answer.is_written_by_code(output)
        # What differs from run to run may be tied to other files of the same run. Office files hold the time.
        if output.content == output.other_run or output.format in ("xlsx", "docx") or len(answer.outputs) == 1
    ]
    findings = await together(_question(answer, output, materials) for output in outputs[:_MOST_FILES])
    return [finding for finding in findings if finding] or await _unrounded(answer, outputs, materials)


async def _question(answer: Answer, output: Output, materials: Materials) -> Finding | None:
    def rewrites() -> list[Equivalent]:
        assert output.parsed
        return [*output.parsed.equivalents(), *forms.other_orders(output, materials)]

    subject = answer.subject
    judged = [
        (forms.sureness(output, variant, materials.brief), variant) for variant in await asyncio.to_thread(rewrites)
    ]
    judged = [item for item in judged if item[0] > MEASUREMENT]
    outcomes = await together(answer.ask({output.path: variant.content}) for _, variant in judged)
    refused = [item for item, outcome in zip(judged, outcomes, strict=True) if subject.fails(outcome)]
    if not refused:
        return None
    best, variant = max(refused, key=lambda item: item[0])
    summary = f"{output.path} fails with {listed([each.description for sure, each in refused if sure == best])}."
    summary += (
        " The instruction asks for no such form." if best == PROVEN else " The instruction may not demand that form."
    )
    return await prove_refusal(
        subject,
        Finding(code=CODE, evidence="proven" if best == PROVEN else "suspected", summary=summary, fix=_FIX),
        answer.script(f"The right answer with {variant.description}, which fails.", {output.path: variant.content}),
        answer.script("The same answer written again.", {output.path: output.content}),
    )


async def _unrounded(answer: Answer, outputs: list[Output], materials: Materials) -> list[Finding]:
    """The solution without its rounding gives the exact answer, which must pass unless rounding is asked for."""
    subject, solution = answer.subject, answer.subject.solution
    data = [output for output in outputs if not output.is_code and re.search(rb"\d\.\d", output.content)]
    if not (data and isinstance(solution, OwnSolution)) or forms.demands_rounding(materials.brief):
        return []
    rewrite = (_ROUNDING, _NO_ROUNDING) if _ROUNDING.search(solution.source.encode()) else (_FORMATTING, b"9f")
    if not rewrite[0].search(solution.source.encode()):
        return []
    script = proofs.script("The task's solution with its rounding taken out.", solution.as_shell(rewrite))
    errors: list[float] = []

    async def compare(sandbox: Sandbox) -> None:
        for output in data:
            errors.extend(_rounding_errors(output, await sandbox.get(output.path, registry.MAX_BYTES)))

    outcome = await subject.search(Script(script), before_grading=(compare,))
    if not (subject.fails(outcome) and errors and 1e-7 < max(errors) < 0.051):
        return []
    summary = "The exact answer fails: the tests expect the solution's rounding, which the instruction never asks for."
    shows_an_example = materials.brief.says(r"\d\.\d|[$€£]|price|amount")
    finding = Finding(
        code=CODE,
        evidence="suspected" if shows_an_example else "proven",
        summary=summary,
        fix="State the rounding, or compare with a tolerance that covers it.",
    )
    proved = await prove_refusal(subject, finding, script, answer.script("The task's solution.", {}))
    return [proved] if proved else []


def _rounding_errors(output: Output, exact: bytes | None) -> list[float]:
    """How far each number moved. Infinite if anything else changed."""
    document = registry.read_document(output.path, exact)
    fields = trees.fields(document.tree) if document else {}
    old, new = (
        {place: v for leaves in each.values() for place, v in leaves.items()} for each in (output.fields, fields)
    )
    if old.keys() != new.keys():
        return [math.inf]
    numbers = [
        (values.as_number(old[place]), values.as_number(new[place])) for place in old if old[place] != new[place]
    ]
    return [math.inf if a is None or b is None else abs(a - b) for a, b in numbers]
