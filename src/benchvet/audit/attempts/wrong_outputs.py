"""Ask the verifier about wrong variants of one output, the grossest first."""

import asyncio
from collections.abc import Awaitable, Iterator
from dataclasses import dataclass, field
from itertools import chain

from benchvet.audit.engine.asker import NOT_ASKED, Asker
from benchvet.audit.evidence.answer import TOO_LATE, Answer, Output
from benchvet.audit.evidence.trace import tests_of
from benchvet.audit.judging.wrongness import MEASUREMENT, PROVEN, Judge, Sureness, key_of
from benchvet.findings.coverage import Coverage, failed, partial
from benchvet.findings.rules import WrongAnswer
from benchvet.parallel import together
from benchvet.trials.outcome import Outcome
from benchvet.variants import trees, values, wrong
from benchvet.variants.model import Field, Harm, Wrong
from benchvet.variants.registry import MAX_BYTES

_MOST_MEASUREMENTS, _MOST_NUMBERS_MEASURED = 12, 3
_FEWEST_QUESTIONS, _MOST_VALUES_WRITTEN = 10, 200_000
_ERRORS = (0.2, 0.1, 0.03, 0.01, 1e-3, 1e-4, 1e-6)
_ORDER = [Harm.ABSURD, Harm.STUB, Harm.HOLLOW, Harm.ROW_DROPPED, Harm.UNDONE, Harm.SHIFTED, Harm.HEDGED, Harm.ROW_ADDED]


@dataclass(frozen=True)
class Accepted:
    sureness: Sureness
    variant: Wrong
    content: bytes | None


@dataclass
class Inquiry:
    asker: Asker
    answer: Answer
    output: Output
    judge: Judge
    accepted: list[Accepted] = field(default_factory=list)
    wrong_answers: list[WrongAnswer] = field(default_factory=list)
    gaps: list[Coverage] = field(default_factory=list)
    measurements: list[str] = field(default_factory=list)

    async def ask_all(self, *, part_by_part: bool) -> None:
        output, asker = self.output, self.asker
        junk, *others = _whole_file(output)
        await self._ask(asker, junk, self.judge.sureness(junk))
        rounds: list[Awaitable[object]] = [
            self._ask(asker.fine, variant, self.judge.sureness(variant)) for variant in others
        ]
        await together([*rounds, self._ask_about_parts()] if part_by_part and not self.accepted else rounds)

    async def _ask_about_parts(self) -> None:
        output, asker = self.output, self.asker
        if not output.is_held:
            self.gaps.append(partial(f"{output.path} is over {MAX_BYTES >> 20} MiB, so it was only spoiled whole"))
        elif not output.parsed:
            self.gaps.append(
                partial(f"{output.path} is in no format that we can rewrite, so it was only spoiled whole")
            )
        if self.gaps:
            return
        variants = await asyncio.to_thread(self._ranked)
        # Each question about a large workbook costs seconds of writing it.
        size = max(1, sum(map(len, output.fields.values())))
        most = max(_FEWEST_QUESTIONS, _MOST_VALUES_WRITTEN // size)
        telling = [item for item in variants if item[1] > MEASUREMENT]
        kept = self._within(most, telling)
        if left_out := len(telling) - len(kept):
            self.gaps.append(partial(f"{left_out} of {len(telling)} changes to {output.path} were left out"))
        measures = [(v, sure) for v, sure in variants if not sure and v.harm in (Harm.ABSURD, Harm.STUB, Harm.MUTANT)]
        chosen = [*kept, *measures[: min(most // 3, _MOST_MEASUREMENTS)]]
        # The first round finds the parts that nothing looks at, which need no more questions.
        first: dict[Field | None, tuple[Wrong, Sureness]] = {}
        for item in chosen:
            first.setdefault(item[0].field, item)
        await together(self._ask(asker if sure else asker.fine, variant, sure) for variant, sure in first.values())
        ignored = {a.variant.field for a in self.accepted if a.sureness == PROVEN or a.variant.harm != Harm.MUTANT}
        rest = [item for item in chosen if item is not first[item[0].field] and item[0].field not in ignored]
        await together(self._ask(asker.fine, *item) for item in rest)
        await together(map(self._measure_tolerance, self._fractions()[: min(most // 10, _MOST_NUMBERS_MEASURED)]))

    def _within(self, most: int, telling: list[tuple[Wrong, Sureness]]) -> list[tuple[Wrong, Sureness]]:
        """A key that the instruction names is a requested part, and gets one question whatever the limit."""
        kept = telling[:most]
        asked = {variant.field for variant, _ in kept}
        for variant, sureness in telling[most:]:
            if variant.field not in asked and self.output.passage.spec.names(key_of(variant.field)):
                asked.add(variant.field)
                kept.append((variant, sureness))
        return kept

    async def _grade(self, asker: Asker, variant: Wrong) -> tuple[Outcome, bytes | None]:
        try:
            content = await asyncio.to_thread(variant.render)
        except Exception:  # The format's library won't write it, as with a null in a NOT NULL column.
            return NOT_ASKED, None
        if content == self.output.content:
            return NOT_ASKED, None
        outcome = await self.answer.ask_instead(asker, self.output, content)
        if asker.open_forks and self.output.is_code and asker.pays(outcome):
            # The waiting Python may hold the code as it was.
            outcome = await self.answer.ask_instead(asker.on_new_forks, self.output, content)
        return outcome, content

    async def _ask(self, asker: Asker, variant: Wrong, sureness: Sureness) -> Outcome:
        outcome, content = await self._grade(asker, variant)
        if outcome is TOO_LATE and sureness:
            gap = failed if variant.harm == Harm.JUNK else partial
            self.gaps.append(gap(f"{self.output.path} could not be changed before it was built or served"))
        passes = asker.pays(outcome)
        if passes and variant.opposite and self.judge.needs_both_ways(variant):
            sureness = sureness if asker.pays((await self._grade(asker, variant.opposite))[0]) else MEASUREMENT
        if passes and variant.field is None and self.answer.is_written_by_code(self.output):
            sureness = MEASUREMENT
        if passes:
            self.accepted.append(Accepted(sureness, variant, content))
        if sureness and outcome.status != "errored":
            failing = tuple(dict.fromkeys(test.name for test in tests_of(outcome) if test.status == "failed"))
            self.wrong_answers.append(
                WrongAnswer(f"{self.output.path} with {variant.description}", not passes, failing)
            )
        return outcome

    def _ranked(self) -> list[tuple[Wrong, Sureness]]:
        parsed, original = self.output.parsed, self.output.original_document
        assert parsed
        variants = list(parsed.wrong_code(self.output.original))
        if parsed.document:
            variants += chain(
                wrong.wrong_rows(parsed.document, original), wrong.wrong_values(parsed.document, original)
            )
        return [(variant, self.judge.sureness(variant)) for variant in sorted(variants, key=_rank)]

    def _fractions(self) -> list[Wrong]:
        """One shifted variant of each numeric field that the verifier does check."""
        if not (document := self.output.document):
            return []
        lax = {each.variant.field for each in self.accepted if each.variant.harm in (Harm.ABSURD, Harm.SHIFTED)}
        shifts = {
            variant.field: variant
            for variant in wrong.wrong_values(document, self.output.original_document)
            if variant.harm == Harm.SHIFTED and variant.opposite and variant.field not in lax
        }
        fractions = [each for each in shifts.values() if not all(values.is_whole(old) for old, _ in each.changes)]
        # Counts are seldom given a tolerance, unless the instruction says so.
        return list(shifts.values()) if not fractions and self.output.passage.tolerance(1, "") else fractions

    async def _measure_tolerance(self, shift: Wrong) -> None:
        """Bisect a ladder of relative errors for the largest that passes."""
        document = self.output.document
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
            outcome = await self._ask(self.asker.fine, ladder[step][1], self.judge.sureness(ladder[step][1]))
            if outcome.status == "errored":
                return
            refused, passed = (refused, step) if self.asker.pays(outcome) else (step, passed)
        bounds = [
            f"{verb} {ladder[step][0] * 100:g}%"
            for verb, step in (("accepts", passed), ("refuses", refused))
            if 0 <= step < len(ladder)
        ]
        if bounds:
            self.measurements.append(f"{self.output.path}, error in {trees.label(shift.field)}: {', '.join(bounds)}")


def _rank(variant: Wrong) -> float:
    if variant.partial and variant.harm == Harm.ABSURD:
        return _ORDER.index(Harm.SHIFTED) - 0.5
    return _ORDER.index(variant.harm) if variant.harm in _ORDER else len(_ORDER)


def _whole_file(output: Output) -> Iterator[Wrong]:
    def whole(harm: Harm, description: str, content: bytes | None) -> Wrong:
        return Wrong(harm, description, lambda: content)

    yield whole(Harm.JUNK, "nonsense for content", f"{values.JUNK}\n".encode())
    yield whole(Harm.HOLLOW, "no content", b"")
    if output.original is None:
        yield whole(Harm.MISSING, "the file left out", None)
    elif output.is_held:
        yield whole(Harm.UNDONE, "the solution's change to it left out", output.original)
    if output.path.endswith(".json") and output.content.strip() not in (b"{}", b"[]", b"null"):
        yield whole(Harm.HOLLOW, "an empty object", b"{}")
    if output.is_code and output.content.startswith(b"#!"):
        yield whole(Harm.HOLLOW, "nothing after its first line", output.content.partition(b"\n")[0] + b"\n")
