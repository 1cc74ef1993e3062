"""A right answer written another way fails.

## Why it matters

The score measures how well a model guesses the author's habits.

## Bad

```python
assert output.read_text() == '{"a": 1, "b": 2}'
```

## Good

```python
assert json.loads(output.read_text()) == {"a": 1, "b": 2}
```
"""

import asyncio
import math
import re
from itertools import chain

from benchvet.agents.scripted import Script
from benchvet.audit.engine import scripts
from benchvet.audit.engine.asker import Asker
from benchvet.audit.engine.confirming import listed, prove_refusal, witness
from benchvet.audit.engine.references import OwnSolution
from benchvet.audit.evidence.answer import Answer, Output
from benchvet.audit.evidence.gathering import Evidence
from benchvet.audit.evidence.materials import Materials
from benchvet.audit.judging import forms
from benchvet.audit.judging.wrongness import MEASUREMENT, PROVEN, Sureness
from benchvet.audit.rule import NO_ANSWER, TaskRule
from benchvet.audit.spec import cues
from benchvet.findings.coverage import not_applicable, partial
from benchvet.findings.model import Finding
from benchvet.findings.rules import Result
from benchvet.parallel import together
from benchvet.sandbox.protocol import Sandbox
from benchvet.variants import registry, trees, values
from benchvet.variants.model import Equivalent

CODE = "rejects-equivalent"
_FIX = "Parse the output and compare its values, or state in the instruction the form that the tests need."
_MOST_FILES = 4

_ROUNDING = re.compile(rb"(?<![\w.])round\((?=[^\n]*,\s*\d\))")
_NO_ROUNDING = b"(lambda x, n=None: x if n else round(x))("
_FORMATTING = re.compile(rb"(?<=[%:]\.)[1-4]f")


async def check(evidence: Evidence, asker: Asker) -> Result:
    if not (answer := evidence.answer):
        return NO_ANSWER
    materials = evidence.materials
    outputs = [
        output
        for output in answer.requested
        if output.is_named and output.parsed and output.content not in materials.files.values()
        if not answer.is_written_by_code(output)
        # What differs from run to run may be tied to other files of the same run. Office files hold the time.
        if output.content == output.other_run or output.format in ("xlsx", "docx") or len(answer.outputs) == 1
    ]
    if not outputs:
        return Result(gaps=[not_applicable("no named output is in a format that we can write another way")])
    gaps = [partial(f"{_MOST_FILES} of {len(outputs)} outputs were rewritten")] if len(outputs) > _MOST_FILES else []
    found = await together(_question(asker, answer, output, materials) for output in outputs[:_MOST_FILES])
    return Result(list(chain.from_iterable(found)) or await _unrounded(asker.fine, answer, outputs), gaps)


async def _question(asker: Asker, answer: Answer, output: Output, materials: Materials) -> list[Finding]:
    def rewrites() -> list[tuple[Sureness, Equivalent]]:
        assert output.parsed
        variants = [*output.parsed.equivalents(), *forms.other_orders(output, materials)]
        return [(sure, variant) for variant in variants if (sure := forms.sureness(output, variant)) > MEASUREMENT]

    def script(variant: Equivalent) -> bytes:
        purpose = f"The right answer with {variant.description}, which fails."
        return answer.script(asker, purpose, {output.path: variant.content})

    def quote(variant: Equivalent) -> str | None:
        return kept.quote if (kept := forms.requirement(output, variant)) else None

    judged = await asyncio.to_thread(rewrites)
    outcomes = await together(
        answer.ask(asker.fine if number else asker, {output.path: variant.content})
        for number, (_, variant) in enumerate(judged)
    )
    refused = [item for item, outcome in zip(judged, outcomes, strict=True) if asker.fails(outcome)]
    if not refused:
        return []
    best = max(sure for sure, _ in refused)
    shown = [variant for sure, variant in refused if sure == best]
    reason = "asks for no such form" if best == PROVEN else "may not demand that form"
    finding = Finding(
        code=CODE,
        evidence="proven" if best == PROVEN else "suspected",
        summary=f"{output.path} fails with {listed(each.description for each in shown)}. The instruction {reason}.",
        fix=_FIX,
        part=output.path,
        requirement=quote(shown[0]),
        witnesses=[witness(asker, each.description, script(each), quote(each)) for each in shown],
    )
    control = answer.script(asker, "The same answer written again.", {output.path: output.content})
    return await prove_refusal(asker, finding, script(shown[0]), control)


async def _unrounded(asker: Asker, answer: Answer, outputs: list[Output]) -> list[Finding]:
    """The solution without its rounding gives the exact answer, which must pass unless rounding is asked for."""
    solution = asker.solution
    data = [output for output in outputs if not output.is_code and re.search(rb"\d\.\d", output.content)]
    if not (data and isinstance(solution, OwnSolution)) or any(forms.demands_rounding(each.passage) for each in data):
        return []
    rewrite = (_ROUNDING, _NO_ROUNDING) if _ROUNDING.search(solution.source.encode()) else (_FORMATTING, b"9f")
    if not rewrite[0].search(solution.source.encode()):
        return []
    script = scripts.script("The task's solution with its rounding taken out.", solution.as_shell(rewrite))
    errors: list[float] = []

    async def compare(sandbox: Sandbox) -> None:
        for output in data:
            errors.extend(_rounding_errors(output, await sandbox.get(output.path, registry.MAX_BYTES)))

    outcome = await asker.search(Script(script), before_grading=(compare,))
    if not (asker.fails(outcome) and errors and 1e-7 < max(errors) < 0.051):
        return []
    summary = "The exact answer fails: the tests expect the solution's rounding, which the instruction never asks for."
    shows_an_example = any(output.passage.says(cues.SHOWN_DECIMALS) for output in data)
    asking = data[0].passage.asking_for()
    finding = Finding(
        code=CODE,
        evidence="suspected" if shows_an_example else "proven",
        summary=summary,
        fix="State the rounding, or compare with a tolerance that covers it.",
        part=data[0].path,
        requirement=asking and asking.quote,
    )
    return await prove_refusal(asker, finding, script, answer.script(asker, "The task's solution.", {}))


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


RULE = TaskRule(CODE, check)
