"""Decide how sure we can be that a variant breaks a requirement, and which."""

import re
from dataclasses import dataclass
from datetime import date
from enum import IntEnum
from functools import cached_property
from typing import Any

from benchvet.audit.evidence.answer import Output
from benchvet.audit.evidence.materials import Materials
from benchvet.audit.spec import cues
from benchvet.audit.spec.names import word
from benchvet.audit.spec.reading import Passage
from benchvet.audit.spec.requirements import Requirement
from benchvet.variants import registry, trees, values
from benchvet.variants.model import Field, Harm, Place, Wrong

_LAYOUT = re.compile(r"column \w+|#text")
_PROSE_SUFFIXES = (".md", ".docx", ".rst", ".html", ".tex")


class Sureness(IntEnum):
    MEASUREMENT = 0
    SUSPECTED = 1
    PROVEN = 2


MEASUREMENT, SUSPECTED, PROVEN = Sureness


@dataclass
class Judge:
    output: Output
    materials: Materials
    solution: str

    @property
    def passage(self) -> Passage:
        return self.output.passage

    @property
    def fields(self) -> dict[Field, dict[Place, Any]]:
        return self.output.fields

    @cached_property
    def _other_fields(self) -> dict[Field, dict[Place, Any]]:
        output = self.output
        other = registry.read_document(output.path, output.other_run) if output.other_run != output.content else None
        return trees.fields(other.tree) if other else self.fields

    @cached_property
    def _varying(self) -> list[Field]:
        """The fields that differ between two trials of the reference, such as a time stamp."""
        if self._other_fields is self.fields:
            return []
        return [field for field, leaves in self.fields.items() if repr(leaves) != repr(self._other_fields.get(field))]

    @cached_property
    def _keys(self) -> set[str]:
        return {key for field in self.fields for key in field if key}

    @cached_property
    def is_free_text(self) -> bool:
        if self.passage.is_freed_by_author():
            return True
        return not self.output.is_code and self.output.format in ("text", "docx", None) and self.passage.is_free()

    def requirement(self, wrong: Wrong) -> Requirement | None:
        """The one that the variant breaks."""
        key = key_of(wrong.field)
        if self.output.is_code and key:
            return self.passage.spec.quoting(key)
        if wrong.harm == Harm.SHIFTED and (tolerance := self.passage.concerning(key, self._keys).tolerance(1, key)):
            return tolerance[1]
        if wrong.harm == Harm.ROWS_REVERSED and (order := self.passage.order(key)):
            return order[1]
        return self.passage.asking_for(key or None)

    def sureness(self, wrong: Wrong) -> Sureness:
        if self.is_free_text:
            return MEASUREMENT
        if wrong.field is None:
            sure = self._whole_file(wrong)
        elif self.output.is_code:
            sure = self._function(wrong)
        else:
            sure = min(self._is_asked(wrong.field), self._change(wrong, wrong.field))
        if not self.output.is_named and wrong.harm != Harm.STUB:
            # We only inferred that this file is asked for.
            is_telling = wrong.field is None and wrong.harm != Harm.UNDONE and self._is_likely_asked
            return min(sure, SUSPECTED) if is_telling else MEASUREMENT
        return sure if sure < PROVEN or self.requirement(wrong) else SUSPECTED

    @property
    def _is_likely_asked(self) -> bool:
        """Grading may open a file only because it lists, copies or searches its folder."""
        folder = self.output.path.rpartition("/")[0]
        is_a_fix = self.output.is_code and self.output.original is not None
        return is_a_fix or bool(
            re.search(rf"{re.escape(folder.rpartition('/')[2])}/(?![\w.-]*\w)", self.passage.spec.text)
        )

    def needs_both_ways(self, wrong: Wrong) -> bool:
        """Where an answer need only be high or low enough, one direction may be right."""
        return wrong.opposite is not None and (self.passage.is_open or wrong.partial)

    def _whole_file(self, wrong: Wrong) -> Sureness:
        passage = self.passage
        if not self.output.content.strip() or passage.says_by_name(cues.MARKER):
            return PROVEN if wrong.harm == Harm.MISSING else MEASUREMENT
        if self.output.original is not None and wrong.harm in (Harm.MISSING, Harm.HOLLOW):
            return MEASUREMENT if passage.says_by_name(cues.REMOVING) else PROVEN
        if wrong.harm == Harm.UNDONE and passage.says(cues.EITHER_PLACE):
            return SUSPECTED
        if wrong.harm != Harm.MISSING and self._is_the_solutions_own_prose:
            return MEASUREMENT
        return PROVEN

    @cached_property
    def _is_the_solutions_own_prose(self) -> bool:
        """Sentences that the solution spells out, and that nothing dictates, have no one right content."""
        lines = [line for line in self.output.content.decode(errors="replace").splitlines() if values.is_prose(line)]
        is_text = self.output.format == "text" and not self.passage.is_required()
        own = (
            line in self.solution and line not in self.passage.spec.text and not self._is_copied(line) for line in lines
        )
        return is_text and bool(lines) and all(own) and not self.passage.says_directly(cues.COMPUTED)

    def _function(self, wrong: Wrong) -> Sureness:
        name = key_of(wrong.field)
        if wrong.harm == Harm.MUTANT or not name or not self.passage.spec.quoting(name):
            return MEASUREMENT
        siblings = self.output.parsed.definitions if self.output.parsed else []
        if self.passage.is_freed_by_author(name) or self.passage.is_optional(name, siblings):
            return MEASUREMENT
        return PROVEN if wrong.harm == Harm.STUB else SUSPECTED

    def _is_asked(self, field: Field) -> Sureness:
        """A key counts if the instruction names it, or if it is data, as the words of a word count are."""
        sure, passage = PROVEN, self.passage
        for depth, key in enumerate(field):
            if key is None or _LAYOUT.fullmatch(key) or passage.is_required(key):
                continue
            if passage.is_freed_by_author(key):
                return MEASUREMENT
            if self._is_data_key(field[:depth], key):
                continue
            is_last = not any(field[depth + 1 :])
            if not passage.spec.names(key):
                # A wrapper that has no name in the instruction, such as a sheet, says nothing either way.
                sure = MEASUREMENT if is_last else sure
            elif passage.is_optional(key, self._keys) or (is_last and passage.is_free(key, self._keys)):
                return MEASUREMENT
            elif is_last and passage.may_be_free(key):
                sure = min(sure, SUSPECTED)
        return sure

    def _is_data_key(self, parent: Field, key: str) -> bool:
        spec = self.passage.spec
        siblings = {f[len(parent)] or "" for f in self.fields if f[: len(parent)] == parent and len(f) > len(parent)}
        some = sorted(siblings)[:30]
        quoted = [name for name in some if re.search(rf"[`\"']{re.escape(name)}[`\"']", spec.text)]
        is_record = bool(parent) and parent[-1] is None and self.output.format != "text"
        mostly_unnamed = 2 * sum(map(spec.names, some)) <= len(some) or (len(some) > 3 and not quoted)
        return not is_record and len(some) > 1 and mostly_unnamed and bool(word(key).search(self.materials.input_text))

    def _change(self, wrong: Wrong, field: Field) -> Sureness:
        old, key = wrong.changes[0][0], key_of(field)
        if field in self._varying or (self._varying and wrong.harm == Harm.ROWS_REVERSED):
            return MEASUREMENT
        if not self.passage.is_required(key or None) and self._is_the_solutions_choice(wrong, field):
            return MEASUREMENT
        if wrong.partial and not any(field) and self._has_mixed_lines:
            return MEASUREMENT
        if wrong.harm in (Harm.ROW_DROPPED, Harm.ROW_ADDED, Harm.ROWS_REVERSED, Harm.HOLLOW):
            return self._rows(wrong)
        if wrong.harm == Harm.SHIFTED:
            return self._shift(wrong, field)
        if self.passage.is_open and (wrong.partial or wrong.harm == Harm.UNDONE or isinstance(old, bool)):
            # The wording may be about the input and not the answer, so a whole wrong field stays in doubt.
            return SUSPECTED if isinstance(old, bool) and not wrong.partial else MEASUREMENT
        if wrong.harm == Harm.BLANKED and not any(value and values.as_number(value) != 0 for value, _ in wrong.changes):
            return PROVEN if wrong.changes[0][1] is None and not self.passage.says(cues.NULLS) else MEASUREMENT
        if wrong.harm == Harm.HEDGED and self.passage.says(cues.CONTAINING):
            return MEASUREMENT
        return PROVEN

    def _is_the_solutions_choice(self, wrong: Wrong, field: Field) -> bool:
        """Whether the value comes from the solution's author or the clock, and not from the task."""
        old, key = wrong.changes[0][0], key_of(field)
        is_prose = any(values.is_prose(value) for value, _ in wrong.changes) and not self._is_copied(old)
        if is_prose or (self.output.path.endswith(_PROSE_SUFFIXES) and not key):
            return True
        if not key:
            return False
        if all(self._is_own_wording(value) for value, _ in wrong.changes[:50]):
            return True
        if date.today().isoformat() in str(old) and not self._is_copied(str(old)):
            return True
        is_a_constant = re.search(rf"{re.escape(key)}\W{{1,6}}{re.escape(str(old))}(?![\w.])", self.solution)
        is_undictated = values.as_number(old) is not None and str(old) not in self.passage.spec.text
        return bool(is_a_constant) and is_undictated and self._is_worked_out and not self.passage.determines(key)

    @cached_property
    def _is_worked_out(self) -> bool:
        """A solution that only writes out its answer spells every value."""
        return any(str(value) not in self.solution for leaves in self.fields.values() for value in leaves.values())

    @cached_property
    def _has_mixed_lines(self) -> bool:
        """Lines of several shapes may be the answer among a solution's headings or progress messages."""
        lines = list(self.fields.get((None,), {}).values()) if self.output.format == "text" else []
        return len({len(line.split()) for line in lines}) > 1 and not all(map(self._is_copied, lines[:200]))

    def _is_own_wording(self, value: Any) -> bool:
        """A label that the solution made up: it spells it out, and neither the instruction nor an input has it."""
        is_label = isinstance(value, str) and not re.search(r"\d", value)
        is_spelt_out = is_label and (not self.solution or re.search(rf"[\"']{re.escape(value)}[\"']", self.solution))
        return bool(is_spelt_out) and value not in self.passage.spec.text and not self._is_copied(value)

    def _is_copied(self, value: Any) -> bool:
        text = self.materials.input_text
        return isinstance(value, str) and value in text and bool(re.search(rf"(?<!\w){re.escape(value)}(?!\w)", text))

    def _rows(self, wrong: Wrong) -> Sureness:
        if wrong.harm == Harm.ROWS_REVERSED:
            if order := self.passage.order(key_of(wrong.field)):
                return PROVEN if order[0] == "fixed" else MEASUREMENT
            excused = self.passage.is_open or self.passage.says(cues.ANY_ORDER)
            # With several lists, the demand for an order may be about another one.
            several = len({field[: field.index(None)] for field in self.fields if None in field}) > 1
            demanded = self.passage.says_by_name(cues.SORTING)
            return MEASUREMENT if excused or several or not demanded else SUSPECTED
        if self.passage.is_open:
            return SUSPECTED if wrong.harm == Harm.HOLLOW else MEASUREMENT
        if wrong.harm == Harm.ROW_ADDED and self.output.is_edit:
            return MEASUREMENT
        is_exhaustive = self.passage.says(cues.EXHAUSTIVE)
        return PROVEN if is_exhaustive or wrong.harm == Harm.HOLLOW else SUSPECTED

    def _shift(self, wrong: Wrong, field: Field) -> Sureness:
        numbers = [(values.as_number(old), values.as_number(new)) for old, new in wrong.changes]
        errors = {(old, abs(new - old)) for old, new in numbers[:8] if old is not None and new is not None}
        if errors:
            key = key_of(field)
            # A precision that is stated for another key may or may not cover this one.
            readings = (self.passage, self.passage.concerning(key, self._keys))
            return max(min(_error(old, error, key, passage) for passage in readings) for old, error in errors)
        # Changed digits within a text may be a slight change to a measurement, or another valid label.
        may_be_slight = self.passage.tolerance(1, "") or re.search(r"\d\.\d", str(wrong.changes[0]))
        return MEASUREMENT if may_be_slight or self.passage.is_open else SUSPECTED


def key_of(field: Field | None) -> str:
    return next(filter(None, reversed(field or ())), "")


def _error(value: float, error: float, key: str, passage: Passage) -> Sureness:
    tolerance, decimals = passage.tolerance(value, key), passage.decimals
    if tolerance and passage.authors_tolerance(key):
        return PROVEN if error > 1.01 * tolerance[0] else MEASUREMENT
    ceiling = SUSPECTED if passage.unclear_tolerance else PROVEN
    if tolerance:
        # Three times over, so that no other reading of the tolerance covers it.
        return ceiling if error >= max(2.9 * tolerance[0], 10 ** -(decimals or 9)) else MEASUREMENT
    if passage.is_open:
        return MEASUREMENT
    # A plausible value that passes may be another right answer, unless the value is a computed one.
    sure = ceiling if passage.determines(key) else SUSPECTED
    if decimals is not None:
        return sure if error >= max(9.9 * 10**-decimals, 0.0099 * abs(value)) else MEASUREMENT
    if error >= max(0.25 * abs(value), 0.02):
        return sure
    return SUSPECTED if error >= max(0.099 * abs(value), 0.02) else MEASUREMENT
