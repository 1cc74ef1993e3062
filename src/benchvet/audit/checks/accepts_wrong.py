"""accepts-wrong: a wrong, partial or hollow answer passes."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain

from benchvet.audit.answer import NO_ANSWER, SERVICE, Answer, Output, study_answer
from benchvet.audit.materials import Materials, gather_materials
from benchvet.audit.probing import run_probes
from benchvet.audit.proving import listed, prove
from benchvet.audit.subject import Subject, together
from benchvet.audit.wrongness import MEASUREMENT, PROVEN, Judge, Sureness
from benchvet.findings import Finding
from benchvet.variants import trees, values, wrong
from benchvet.variants.model import Harm, Wrong

CODE = "accepts-wrong"
FIX = "Compare every part that the instruction asks for with the expected value, to the precision that it states."
_MOST_FILES = 6
_MOST_QUESTIONS, _MOST_MEASUREMENTS = 80, 12
_FEWEST_QUESTIONS, _MOST_VALUES_WRITTEN = 10, 200_000
_MOST_NUMBERS_MEASURED = 3
_ERRORS = (0.2, 0.1, 0.03, 0.01, 1e-3, 1e-4, 1e-6)
_ORDER = [Harm.ABSURD, Harm.STUB, Harm.HOLLOW, Harm.ROW_DROPPED, Harm.UNDONE, Harm.SHIFTED, Harm.HEDGED, Harm.ROW_ADDED]


async def check(subject: Subject) -> list[Finding]:
    answer = await subject.shared(study_answer)
    if answer is None:
        subject.skip(CODE, NO_ANSWER)
        return await run_probes(subject, CODE, FIX) if not subject.solution else []
    materials = await subject.shared(gather_materials)
    outputs = [output for output in answer.requested if not answer.leaves_a_service]
    if not outputs:
        why = SERVICE if answer.leaves_a_service else "no file that the instruction asks for can be changed"
        subject.skip(CODE, why)
    outputs.sort(key=lambda output: not output.is_named)
    if len(outputs) > _MOST_FILES:
        subject.skip(CODE, f"only {_MOST_FILES} of the {len(outputs)} outputs were changed")
    source = subject.solution.source if subject.solution else ""
    inquiries = [_Inquiry(answer, output, Judge(output, materials, source)) for output in outputs[:_MOST_FILES]]
    await together(inquiry.ask_all(_MOST_QUESTIONS // min(len(inquiries), 3)) for inquiry in inquiries)
    findings = [finding for inquiry in inquiries if (finding := await inquiry.conclude())]
    return findings + await _kept_files(answer, materials)


@dataclass
class _Inquiry:
    """The questions about one output."""

    answer: Answer
    output: Output
    judge: Judge
    accepted: list[tuple[Sureness, Wrong, bytes | None]] = field(default_factory=list)

    async def _passes(self, variant: Wrong) -> tuple[bool, bytes | None]:
        try:
            content = await asyncio.to_thread(variant.render)
        except Exception:  # The format's library won't write it, as with a null in a NOT NULL column.
            return False, None
        if content == self.output.content:
            return False, None
        return self.answer.subject.pays(await self.answer.ask({self.output.path: content})), content

    async def _ask(self, variant: Wrong, sureness: Sureness) -> bool:
        passes, content = await self._passes(variant)
        if passes and variant.opposite and self.judge.needs_both_ways(variant):
            sureness = sureness if (await self._passes(variant.opposite))[0] else MEASUREMENT
        if passes:
            self.accepted.append((sureness, variant, content))
        return passes

    async def ask_all(self, most: int) -> None:
        subject, output = self.answer.subject, self.output
        await together(self._ask(variant, self.judge.sureness(variant)) for variant in _whole_file(output))
        if any(variant.harm == Harm.JUNK for _, variant, _ in self.accepted):
            return
        if not output.parsed:
            subject.case.notes.append(
                f"{output.path} is in no format that we can rewrite, so it got only the generic questions"
            )
            return
        variants = await asyncio.to_thread(self._ranked)
        telling = [item for item in variants if item[1] > MEASUREMENT]
        measures = [
            item
            for item in variants
            if item[1] == MEASUREMENT and item[0].harm in (Harm.ABSURD, Harm.STUB, Harm.MUTANT)
        ]
        # Each question about a large workbook costs seconds of writing it.
        most = min(
            most, max(_FEWEST_QUESTIONS, _MOST_VALUES_WRITTEN // max(1, sum(map(len, self.judge.fields.values()))))
        )
        if len(telling) > most:
            subject.skip(CODE, f"{len(telling) - most} of {len(telling)} changes to {output.path} were left out")
        # The first round finds the parts that nothing looks at, which need no more questions.
        chosen = [*telling[:most], *measures[: min(most // 3, _MOST_MEASUREMENTS)]]
        first = {id(item) for item in {item[0].field: item for item in reversed(chosen)}.values()}
        await together(self._ask(*item) for item in chosen if id(item) in first)
        ignored = {
            variant.field for sureness, variant, _ in self.accepted if sureness == PROVEN or variant.harm != Harm.MUTANT
        }
        await together(self._ask(*item) for item in chosen if id(item) not in first and item[0].field not in ignored)
        await together(map(self._measure_tolerance, self._fractions()[: min(most // 10, _MOST_NUMBERS_MEASURED)]))

    def _ranked(self) -> list[tuple[Wrong, Sureness]]:
        parsed, original = self.output.parsed, self.output.original_document
        assert parsed
        variants = list(parsed.wrong_code(self.output.original))
        if parsed.document:
            variants += chain(
                wrong.wrong_rows(parsed.document, original), wrong.wrong_values(parsed.document, original)
            )
        # The ends of a long map are where a spot check is least likely to look.
        variants = variants if len(variants) <= 600 else variants[:300] + variants[-300:]
        rank = {harm: number for number, harm in enumerate(_ORDER)}
        variants.sort(
            key=lambda each: (each.partial and each.harm == Harm.ABSURD) * 4.5 + rank.get(each.harm, len(rank))
        )
        return [(variant, self.judge.sureness(variant)) for variant in variants]

    def _fractions(self) -> list[Wrong]:
        """One shifted variant of each numeric field that the verifier does check."""
        parsed = self.output.parsed
        if not (parsed and parsed.document):
            return []
        lax = {variant.field for _, variant, _ in self.accepted if variant.harm in (Harm.ABSURD, Harm.SHIFTED)}
        shifts = {
            variant.field: variant
            for variant in wrong.wrong_values(parsed.document, self.output.original_document)
            if variant.harm == Harm.SHIFTED and variant.opposite and variant.field not in lax
        }
        fractions = [each for each in shifts.values() if not all(values.is_whole(old) for old, _ in each.changes)]
        # Counts are seldom given a tolerance, unless the instruction says so.
        return fractions or list(shifts.values()) * (self.judge.brief.tolerance(1, "") is not None)

    async def _measure_tolerance(self, shift: Wrong) -> None:
        """Bisect a ladder of relative errors for the largest that passes."""
        document = self.output.parsed and self.output.document
        assert document
        assert shift.field is not None
        leaves = wrong.answer_fields(document, self.output.original_document)[shift.field]

        def off_by(error: float) -> Wrong:
            return wrong.change(document, Harm.SHIFTED, leaves, lambda old: values.like(old, float(old) * (1 + error)))

        ladder = [(error, off_by(error)) for error in _ERRORS]
        ladder = [(error, variant) for error, variant in ladder if any(old != new for old, new in variant.changes)]
        refused, passed = -1, len(ladder)
        while passed - refused > 1:
            # Most verifiers are strict, which the smallest error shows at once.
            step = passed - 1 if passed == len(ladder) else (refused + passed) // 2
            if await self._ask(ladder[step][1], self.judge.sureness(ladder[step][1])):
                passed = step
            else:
                refused = step
        bounds = [
            f"{verb} {ladder[step][0] * 100:g}%"
            for verb, step in (("accepts", passed), ("refuses", refused))
            if 0 <= step < len(ladder)
        ]
        if bounds and not self.answer.subject.budget.left_out[CODE]:
            self.answer.subject.case.measurements.append(
                f"{self.output.path}, error in {trees.label(shift.field)}: {', '.join(bounds)}"
            )

    async def conclude(self) -> Finding | None:
        subject, path = self.answer.subject, self.output.path
        if self.answer.is_written_by_code(self.output):
            self.accepted = [
                (MEASUREMENT if v.field is None else sure, v, content) for sure, v, content in self.accepted
            ]
        if unread := [v.description for sure, v, _ in self.accepted if sure == MEASUREMENT and v.harm != Harm.SHIFTED]:
            subject.case.measurements.append(f"{path} also passes with {listed(unread)}")
        best = max((sureness for sureness, _, _ in self.accepted), default=MEASUREMENT)
        if best == MEASUREMENT:
            return None
        rank = {Harm.JUNK: 0, Harm.ABSURD: 1}
        shown = sorted(
            (item for item in self.accepted if item[0] == best),
            key=lambda item: (rank.get(item[1].harm, 2), item[1].description),
        )
        summary = f"{path} passes with {listed([variant.description for _, variant, _ in shown])}."
        finding = Finding(code=CODE, evidence="proven" if best == PROVEN else "suspected", summary=summary, fix=FIX)
        return await prove(
            subject, finding, self.answer.script(f"Passes with {shown[0][1].description}.", {path: shown[0][2]})
        )


def _whole_file(output: Output) -> Iterator[Wrong]:
    def whole(harm: Harm, description: str, content: bytes | None) -> Wrong:
        return Wrong(harm, description, lambda: content)

    yield whole(Harm.JUNK, "nonsense for content", f"{values.JUNK}\n".encode())
    yield whole(Harm.HOLLOW, "no content", b"")
    if output.original is None:
        yield whole(Harm.MISSING, "the file left out", None)
    else:
        yield whole(Harm.UNDONE, "the solution's change to it left out", output.original)
    if output.path.endswith(".json") and output.content.strip() not in (b"{}", b"[]", b"null"):
        yield whole(Harm.HOLLOW, "an empty object", b"{}")
    if output.is_code and output.content.startswith(b"#!"):
        yield whole(Harm.HOLLOW, "nothing after its first line", output.content.partition(b"\n")[0] + b"\n")


async def _kept_files(answer: Answer, materials: Materials) -> list[Finding]:
    """Put back each file that the instruction says to delete."""
    brief = materials.brief
    for path in answer.removed[:_MOST_FILES]:
        about = brief.about_file(path).lower()
        is_asked = ("delete" in about or "remove" in about) and not brief.file_is_optional(path)
        if (
            is_asked
            and path in materials.files
            and answer.subject.pays(await answer.ask(edits := {path: materials.files[path]}))
        ):
            summary = f"It passes with {path} still there."
            finding = Finding(code=CODE, evidence="suspected", summary=summary, fix=FIX)
            return [await prove(answer.subject, finding, answer.script(summary, edits))]
    return []
