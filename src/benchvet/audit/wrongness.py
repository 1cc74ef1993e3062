"""Decide how sure we can be, from the instruction's wording alone, that a variant is a wrong answer."""

import re
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any

from benchvet.audit.answer import Output
from benchvet.audit.brief import Brief, word
from benchvet.audit.materials import Materials
from benchvet.variants import registry, trees, values
from benchvet.variants.model import Field, Harm, Place, Wrong

_LAYOUT = re.compile(r"column \w+|#text")
_PROSE_SUFFIXES = (".md", ".docx", ".rst", ".html", ".tex")
ANY_ORDER = r"any order|order\b[^.\n]{0,20}(?:(?:not|n't) (?:matter|important|significant)|irrelevant)|unordered"
_SORTING = (
    r"\bsort|ascending|descending|alphabetic|chronolog|lexicograph|(?:in|by|same|original) (?:\w+ )?order|ordered by"
)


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
    def brief(self) -> Brief:
        return self.materials.brief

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
        if self.output.is_code or self.output.format not in ("text", "docx", None):
            return False
        name = self.output.path.rpartition("/")[2]
        return self.brief.file_is_free_text(self.output.path) or bool(
            re.search(r"(?i)note|readme|explan|changelog", name)
        )

    def sureness(self, wrong: Wrong) -> Sureness:
        if self.is_free_text:
            return MEASUREMENT
        if wrong.field is None:
            sure = self._whole_file(wrong)
        elif self.output.is_code:
            sure = self._function(wrong)
        else:
            sure = min(self._is_asked(wrong.field), self._change(wrong, wrong.field))
        if self.output.is_named or wrong.harm == Harm.STUB:
            return sure
        # We only inferred that this file is asked for.
        return min(sure, SUSPECTED) if wrong.field is None and wrong.harm != Harm.UNDONE else MEASUREMENT

    def needs_both_ways(self, wrong: Wrong) -> bool:
        """Where an answer need only be high or low enough, one direction may be right."""
        return wrong.opposite is not None and (self.brief.is_open or wrong.partial)

    def _whole_file(self, wrong: Wrong) -> Sureness:
        about = self.brief.about_file(self.output.path)
        if not self.output.content.strip() or re.search(
            r"(?i)marker|\bempty\b(?! (?:line|cell|field|value|string|list))|sentinel", about
        ):
            return PROVEN if wrong.harm == Harm.MISSING else MEASUREMENT
        if self.output.original is not None and wrong.harm in (Harm.MISSING, Harm.HOLLOW):
            return MEASUREMENT if re.search(r"(?i)remov|delet|disabl", about) else PROVEN
        if wrong.harm == Harm.UNDONE and self.brief.says(r"\beither\b|if (?:needed|necessary)|refactor|wherever"):
            return SUSPECTED
        return PROVEN

    def _function(self, wrong: Wrong) -> Sureness:
        name = wrong.field[0] if wrong.field else None
        if wrong.harm == Harm.MUTANT or not name or not self.brief.quotes(name):
            return MEASUREMENT
        siblings = self.output.parsed.definitions if self.output.parsed else []
        if self.brief.is_optional(name, siblings):
            return MEASUREMENT
        return PROVEN if wrong.harm == Harm.STUB else SUSPECTED

    def _is_asked(self, field: Field) -> Sureness:
        """A key counts if the instruction names it, or if it is data, as the words of a word count are."""
        sure = PROVEN
        for depth, key in enumerate(field):
            if key is None or _LAYOUT.fullmatch(key):
                continue
            if self._is_data_key(field[:depth], key):
                continue
            is_last = not any(field[depth + 1 :])
            if not self.brief.names(key):
                # A wrapper that has no name in the instruction, such as a sheet, says nothing either way.
                sure = MEASUREMENT if is_last else sure
            elif (freedom := self.brief.freedom_of(key, self._keys)) and (
                is_last or self.brief.is_optional(key, self._keys)
            ):
                sure = min(sure, Sureness(2 - freedom))
        return sure

    def _is_data_key(self, parent: Field, key: str) -> bool:
        siblings = {f[len(parent)] or "" for f in self.fields if f[: len(parent)] == parent and len(f) > len(parent)}
        some = sorted(siblings)[:30]
        quoted = [name for name in some if re.search(rf"[`\"']{re.escape(name)}[`\"']", self.brief.text)]
        is_record = bool(parent) and parent[-1] is None and self.output.format != "text"
        mostly_unnamed = 2 * sum(map(self.brief.names, some)) <= len(some) or (len(some) > 3 and not quoted)
        return not is_record and len(some) > 1 and mostly_unnamed and bool(word(key).search(self.materials.input_text))

    def _change(self, wrong: Wrong, field: Field) -> Sureness:
        old = wrong.changes[0][0]
        if field in self._varying or (self._varying and wrong.harm == Harm.ROWS_REVERSED):
            return MEASUREMENT
        is_prose = any(values.is_prose(value) for value, _ in wrong.changes) and not self._is_copied(old)
        if is_prose or (self.output.path.endswith(_PROSE_SUFFIXES) and not any(field)):
            return MEASUREMENT
        if any(field) and all(self._is_own_wording(value) for value, _ in wrong.changes[:50]):
            return MEASUREMENT
        if wrong.partial and not any(field) and self._has_mixed_lines:
            return MEASUREMENT
        if wrong.harm in (Harm.ROW_DROPPED, Harm.ROW_ADDED, Harm.ROWS_REVERSED, Harm.HOLLOW):
            return self._rows(wrong)
        if wrong.harm == Harm.SHIFTED:
            return self._shift(wrong, field)
        if self.brief.is_open and (wrong.partial or wrong.harm == Harm.UNDONE or isinstance(old, bool)):
            # The wording may be about the input and not the answer, so a whole wrong field stays in doubt.
            return SUSPECTED if isinstance(old, bool) and not wrong.partial else MEASUREMENT
        if wrong.harm == Harm.BLANKED and not any(value and values.as_number(value) != 0 for value, _ in wrong.changes):
            return PROVEN if wrong.changes[0][1] is None and not self.brief.says(r"null|none") else MEASUREMENT
        if wrong.harm == Harm.HEDGED and self.brief.says(
            r"mention|somewhere|anywhere|(?:must|should) (?:include|contain) the (?:word|phrase|string|text)"
        ):
            return MEASUREMENT
        return PROVEN

    @cached_property
    def _has_mixed_lines(self) -> bool:
        """Lines of several shapes may be the answer among a solution's headings or progress messages."""
        lines = list(self.fields.get((None,), {}).values()) if self.output.format == "text" else []
        return len({len(line.split()) for line in lines}) > 1 and not all(map(self._is_copied, lines[:200]))

    def _is_own_wording(self, value: Any) -> bool:
        """A label that the solution made up: it spells it out, and neither the instruction nor an input has it."""
        is_label = isinstance(value, str) and not re.search(r"\d", value)
        is_spelt_out = is_label and (not self.solution or re.search(rf"[\"']{re.escape(value)}[\"']", self.solution))
        return bool(is_spelt_out) and value not in self.brief.text and not self._is_copied(value)

    def _is_copied(self, value: Any) -> bool:
        text = self.materials.input_text
        return isinstance(value, str) and value in text and bool(re.search(rf"(?<!\w){re.escape(value)}(?!\w)", text))

    def _rows(self, wrong: Wrong) -> Sureness:
        if wrong.harm == Harm.ROWS_REVERSED:
            excused = self.brief.is_open or self.brief.says(ANY_ORDER)
            # With several lists, the demand for an order may be about another one.
            several = len({field[: field.index(None)] for field in self.fields if None in field}) > 1
            demanded = re.search(_SORTING, self.brief.about_file(self.output.path), re.I)
            return MEASUREMENT if excused or several or not demanded else SUSPECTED
        if self.brief.is_open:
            return SUSPECTED if wrong.harm == Harm.HOLLOW else MEASUREMENT
        if wrong.harm == Harm.ROW_ADDED and self.output.is_edit:
            return MEASUREMENT
        is_exhaustive = self.brief.says(r"\b(?:all|every|each|list|which|top|convert|sort)\b")
        return PROVEN if is_exhaustive or wrong.harm == Harm.HOLLOW else SUSPECTED

    def _shift(self, wrong: Wrong, field: Field) -> Sureness:
        numbers = [(values.as_number(old), values.as_number(new)) for old, new in wrong.changes]
        errors = {(old, abs(new - old)) for old, new in numbers[:8] if old is not None and new is not None}
        if errors:
            key = next(filter(None, reversed(field)), "")
            # A precision that is stated for another key may or may not cover this one.
            readings = (self.brief, self.brief.concerning(key, self._keys))
            return max(min(self._error(old, error, key, brief) for brief in readings) for old, error in errors)
        # Changed digits within a text may be a slight change to a measurement, or another valid label.
        may_be_slight = self.brief.tolerance(1, "") is not None or re.search(r"\d\.\d", str(wrong.changes[0]))
        return MEASUREMENT if may_be_slight or self.brief.is_open else SUSPECTED

    def _error(self, value: float, error: float, key: str, brief: Brief) -> Sureness:
        tolerance, decimals = brief.tolerance(value, key), brief.decimals
        if tolerance is not None:
            # Three times over, so that no other reading of the tolerance covers it.
            return PROVEN if error >= max(2.9 * tolerance, 10 ** -(decimals or 9)) else MEASUREMENT
        if self.brief.is_open:
            return MEASUREMENT
        # A plausible value that passes may be another right answer, unless the value is a computed one.
        sure = PROVEN if self.brief.determines(key, self.output.path) else SUSPECTED
        if decimals is not None:
            return sure if error >= max(9.9 * 10**-decimals, 0.0099 * abs(value)) else MEASUREMENT
        if error >= max(0.25 * abs(value), 0.02):
            return sure
        return SUSPECTED if error >= max(0.099 * abs(value), 0.02) else MEASUREMENT
