"""A wrong, partial or hollow answer passes.

## Why it matters

Models get credit for work that they did not do, and training teaches them to skip it.

## Bad

```python
assert "total" in report
```

## Good

```python
assert report["total"] == pytest.approx(143.90, abs=0.005)
```
"""

from collections.abc import Iterator

from benchvet.audit.attempts.cheats import obstacle_to_cheats, run_probes
from benchvet.audit.attempts.undone_parts import Undone, undone_parts
from benchvet.audit.attempts.wrong_outputs import Accepted, Inquiry
from benchvet.audit.engine.asker import Asker
from benchvet.audit.engine.confirming import listed, prove, try_script, witness
from benchvet.audit.engine.locating import assertion_on
from benchvet.audit.evidence.answer import Output
from benchvet.audit.evidence.gathering import Evidence
from benchvet.audit.judging.wrongness import MEASUREMENT, PROVEN, Judge
from benchvet.audit.rule import NO_ANSWER, TaskRule
from benchvet.audit.spec.corrections import meant
from benchvet.findings.coverage import Coverage, failed, partial
from benchvet.findings.model import Finding
from benchvet.findings.rules import Result, WrongAnswer
from benchvet.parallel import together
from benchvet.variants.model import Harm

CODE = "accepts-wrong"
FIX = "Compare every part that the instruction asks for with the expected value, to the precision that it states."
_MOST_FILES = 6


async def check(evidence: Evidence, asker: Asker) -> Result:
    if not (answer := evidence.answer):
        can_cheat = not asker.solution and not obstacle_to_cheats(evidence, asker)
        return NO_ANSWER + Result(await run_probes(evidence, asker, CODE, FIX) if can_cheat else [])
    assert asker.solution
    requested = [*answer.requested, *answer.unheld]
    named = [output for output in requested if output.is_named]
    inferred = [output for output in requested if not output.is_named]
    outputs = [*named, *inferred[: max(0, _MOST_FILES - len(named))]]
    others = list(undone_parts(evidence, asker.solution.as_shell()))
    results = await together(
        [
            *(
                _question(evidence, asker.fine if named and not output.is_named else asker, output, place < _MOST_FILES)
                for place, output in enumerate(outputs)
            ),
            *(_leave_undone(asker, part) for part in others),
        ]
    )
    return sum(results, Result(gaps=list(_gaps(evidence, requested, bool(others)))))


def _gaps(evidence: Evidence, requested: list[Output], has_other_parts: bool) -> Iterator[Coverage]:
    if len(requested) > _MOST_FILES:
        yield partial(f"only {_MOST_FILES} of the {len(requested)} outputs were changed part by part")
    for name in evidence.spec.corrections.outputs or ():
        if not any(meant([name], output.path) for output in requested):
            yield failed(f"the reference does not write {name}, which the author names as an output")
    if requested:
        return
    if has_other_parts or any(evidence.spec.names(part.name) for part in evidence.work.of_kind("package")):
        yield partial("the task asks for no file, so its parts were only left out whole")
    else:
        yield failed("no part of the reference's work could be tied to the instruction or to what grading reads")


async def _question(evidence: Evidence, asker: Asker, output: Output, part_by_part: bool) -> Result:
    assert evidence.answer
    judge = Judge(output, evidence.materials, asker.solution.source if asker.solution else "")
    inquiry = Inquiry(asker, evidence.answer, output, judge)
    await inquiry.ask_all(part_by_part=part_by_part)
    unread = [each.variant for each in inquiry.accepted if not each.sureness and each.variant.harm != Harm.SHIFTED]
    if unread:
        inquiry.measurements.append(f"{output.path} also passes with {listed(sorted(v.description for v in unread))}")
    return Result(await _findings(inquiry), inquiry.gaps, (), inquiry.measurements, inquiry.wrong_answers)


async def _findings(inquiry: Inquiry) -> list[Finding]:
    asker, output = inquiry.asker, inquiry.output
    if not (best := max((each.sureness for each in inquiry.accepted), default=MEASUREMENT)):
        return []
    grossness = {Harm.JUNK: 0, Harm.ABSURD: 1}
    shown = [each for each in inquiry.accepted if each.sureness == best]
    shown.sort(key=lambda each: (grossness.get(each.variant.harm, 2), each.variant.description))

    def script(each: Accepted) -> bytes:
        return inquiry.answer.script_instead(asker, f"Passes with {each.variant.description}.", output, each.content)

    def quote(each: Accepted) -> str | None:
        return broken.quote if (broken := inquiry.judge.requirement(each.variant)) else None

    finding = Finding(
        code=CODE,
        evidence="proven" if best == PROVEN else "suspected",
        summary=f"{output.path} passes with {listed(each.variant.description for each in shown)}.",
        fix=FIX,
        part=output.path,
        location=assertion_on(asker.task, output.path),
        requirement=quote(shown[0]),
        witnesses=[witness(asker, each.variant.description, script(each), quote(each)) for each in shown],
    )
    return [await prove(asker, finding, script(shown[0]))]


async def _leave_undone(asker: Asker, undone: Undone) -> Result:
    outcome = await try_script(asker, undone.script)
    summary = f"It passes with {undone.description}."
    if not undone.requirement:
        return Result(measurements=[f"it also passes with {undone.description}"] if asker.pays(outcome) else [])
    if outcome.status == "errored":
        return Result()
    tried = Result(wrong_answers=[WrongAnswer(undone.description, not asker.pays(outcome), outcome.failed_tests)])
    if not asker.pays(outcome):
        return tried
    quote = undone.requirement.quote
    finding = Finding(code=CODE, evidence="suspected", summary=summary, fix=FIX, part=undone.part, requirement=quote)
    return tried + Result([await prove(asker, finding, undone.script)])


RULE = TaskRule(CODE, check)
