"""rejects-equivalent: a right answer written another way fails."""

import asyncio
import re
from collections.abc import Iterator
from typing import Any

from benchvet.agents.scripted import Script
from benchvet.audit import proofs
from benchvet.audit.answer import NO_ANSWER, Answer, Output, study_answer
from benchvet.audit.materials import Materials, gather_materials
from benchvet.audit.proving import listed, prove_refusal
from benchvet.audit.references import OwnSolution
from benchvet.audit.subject import Subject, together
from benchvet.audit.wrongness import MEASUREMENT, PROVEN, SUSPECTED, Sureness
from benchvet.findings import Finding
from benchvet.sandbox.protocol import Sandbox
from benchvet.variants import registry, trees, values, wrong
from benchvet.variants.model import Aspect, Document, Equivalent, Fixed

CODE = "rejects-equivalent"
_FIX = "Parse the output and compare its values, or state in the instruction the form that the tests need."
_MOST_FILES = 4

# The instruction demands the form, or makes the very bytes the answer.
_EXACT_BYTES = (
    r"byte|verbatim|canonical|checksum|\bsha-?\d|\bmd5|\bhash|digest|signature|character[- ]for|\bdiff\b|\bcmp\b"
    r"|identical|exactly (?:as|like|this|the following (?:text|content|line))|exact (?:form|format|text|content|layout)"
)
_DEMANDS = {
    Aspect.KEY_ORDER: (
        r"(?:key|field|attribute|propert)\w*[^.\n]*(?:order|sort)|(?:order|sort)\w*[^.\n]*(?:key|field"
        r"|attribute)|(?:this|that|same) order|alphabetic"
    ),
    Aspect.WHITE_SPACE: (
        r"indent|\bspaces?\b|white ?space|compact|minif|pretty|(?:single|one)[ -]line|separators|block style"
    ),
    Aspect.FINAL_NEWLINE: r"new ?line|trailing|line[ -](?:end|feed|break|termin)|\bCRLF|\bLF\b|\\n|\bunix\b",
    Aspect.QUOTING: r"quot",
    Aspect.NUMBERS: (
        r"decimal|\bround|digits|precision|significant|\bzeros?\b|\.\df|nearest|as (?:they|it) appear|unchanged"
    ),
    Aspect.ROW_ORDER: r"(?<!in )\border(?:ed|ing)?\b(?! (?:id|number|total|date|line))"
    r"|in (?:\w+ )?order\b(?! to)|sort|ascend"
    r"|descend|alphabetic"
    r"|chronolog|lexico|\brank|\btop\b|sequence|\bpath\b(?! to| of)|route|\btour|\bsteps?\b|first|\blast\b"
    r"|followed by|\bthen\b"
    r"|increasing|decreasing|correspond|same line|timeline|largest|highest|lowest|smallest|newest|oldest"
    r"|\bappend|\bmoves\b",
    Aspect.SAVING: r"(?!)",
    Aspect.COMMENTS: r"comment|characters|\b\d+ lines|(?:single|one)[ -]line",
}
_RESTORING = r"recover|restor|decrypt|decod|decompress|unpack|\bcopy\b"
_MAY_DEMAND = (
    r"\bexact(?:ly)?\b(?! (?:these|the|one|two|three|four|five|\d+)(?: \w+){0,2} (?:keys?|fields?|columns?)"
    r"| once)|\bstrict|nothing else|same (?:format|layout|style)"
)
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
        if (not answer.is_written_by_code(output) and output.content == output.other_run)
        or output.parsed.name in ("xlsx", "docx")
    ]
    findings = await together(_question(answer, output, materials) for output in outputs[:_MOST_FILES])
    return [finding for finding in findings if finding] or await _unrounded(answer, outputs, materials)


def _sureness(output: Output, variant: Equivalent, materials: Materials) -> Sureness:
    brief = materials.brief
    is_text = output.format == "text"
    if brief.says(_EXACT_BYTES) or brief.says(_DEMANDS[variant.aspect]) or (is_text and brief.says(_RESTORING)):
        return MEASUREMENT
    if (
        (output.original is not None or output.original_document)
        and variant.aspect != Aspect.SAVING
        and not output.is_code
    ):
        # Whoever edits a file is expected to leave the rest of it as it is.
        return MEASUREMENT
    shows_header = (
        variant.aspect == Aspect.QUOTING and output.content.partition(b"\n")[0].strip().decode() in brief.text
    )
    doubts = variant.debatable + brief.says(_MAY_DEMAND) + shows_header
    return (
        max(MEASUREMENT, Sureness(max(0, PROVEN - doubts)))
        if variant.aspect != Aspect.ROW_ORDER or doubts < 2
        else SUSPECTED
    )


async def _question(answer: Answer, output: Output, materials: Materials) -> Finding | None:
    def rewrites() -> list[Equivalent]:
        assert output.parsed
        document = output.document
        return output.parsed.equivalents() + (list(_other_orders(output, document, materials)) if document else [])

    subject = answer.subject
    judged = [(_sureness(output, variant, materials), variant) for variant in await asyncio.to_thread(rewrites)]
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


def _other_orders(output: Output, document: Document, materials: Materials) -> Iterator[Equivalent]:
    """Only of lists whose rows say what they are. A row that is known by its position can't move."""
    if output.format in ("docx", "numpy"):
        return
    for place, rows in wrong.row_lists(document)[:3]:
        names = [_row_name(row) for row in rows if not isinstance(row, Fixed)]
        if len(names) < 2 or len(set(map(repr, names))) < len(names) or len(place) > 2:
            continue
        is_record = all(isinstance(row, dict | Fixed) for row in rows) and wrong.are_alike(rows)
        keys = (
            [values.as_number(name) for name in names]
            if all(values.as_number(name) is not None for name in names)
            else list(map(str, names))
        )
        is_sorted = (
            keys == sorted(keys, key=lambda key: key or 0)
            if keys and not isinstance(keys[0], str)
            else keys == sorted(map(str, keys))
        )
        positions = [materials.input_text.find(str(name).split(" ")[0]) for name in names]
        follows_input = -1 not in positions and positions == sorted(positions)
        listed_at = [materials.brief.text.find(str(name)) for name in names]
        if (
            -1 not in listed_at
            or not (is_sorted or is_record or follows_input)
            or any(isinstance(row, list) for row in rows)
        ):
            continue
        content = document.render(trees.edited(document.tree, {place: wrong.reversed_rows(rows)}))
        where = f" of {trees.label(trees.field_of(place))}" if place else ""
        is_series = isinstance(keys[0], float) and not is_record
        yield Equivalent(
            Aspect.ROW_ORDER,
            f"the rows{where} in another order",
            content,
            follows_input or is_series or output.format == "xlsx",
        )


def _row_name(row: Any) -> Any:
    if isinstance(row, dict) and row:
        return next(iter(row)) if len(row) == 1 else next(iter(row.values()))
    return row


async def _unrounded(answer: Answer, outputs: list[Output], materials: Materials) -> list[Finding]:
    """The solution without its rounding gives the exact answer, which must pass unless rounding is asked for."""
    subject, solution = answer.subject, answer.subject.solution
    data = [output for output in outputs if not output.is_code and re.search(rb"\d\.\d", output.content)]
    if not (data and isinstance(solution, OwnSolution)) or materials.brief.says(
        rf"{_DEMANDS[Aspect.NUMBERS]}|\bcents?\b|{_EXACT_BYTES}"
    ):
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
    parsed = registry.parse(output.path, exact)
    if not (parsed and parsed.document and output.document):
        return [float("inf")]
    old, new = (
        [v for _, v in trees.nodes(p.tree) if not isinstance(v, dict | list)]
        for p in (output.document, parsed.document)
    )
    numbers = [(values.as_number(a), values.as_number(b)) for a, b in zip(old, new, strict=False) if a != b]
    return [float("inf") if a is None or b is None or len(old) != len(new) else abs(a - b) for a, b in numbers]
