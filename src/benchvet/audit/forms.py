"""Decide how sure we can be, from the instruction's wording alone, that it allows another form of an answer."""

import re
from collections.abc import Iterator
from typing import Any

from benchvet.audit.answer import Output
from benchvet.audit.brief import Brief
from benchvet.audit.materials import Materials
from benchvet.audit.wrongness import ANY_ORDER, MEASUREMENT, PROVEN, SUSPECTED, Sureness
from benchvet.variants import trees, values, wrong
from benchvet.variants.model import Aspect, Equivalent, Fixed

# The instruction demands the form, or makes the very bytes the answer.
_EXACT_BYTES = (
    r"byte|verbatim|canonical|checksum|\bsha-?\d|\bmd5|\bhash|digest|signature|character[- ]for|\bdiff\b|\bcmp\b"
    r"|identical|exactly (?:as|like|this|the following (?:text|content|line))|exact (?:form|format|text|content|layout)"
)
_DEMANDS = {
    Aspect.KEY_ORDER: (
        r"(?:key|field|attribute|propert)\w*[^.\n]*(?:\border\b|sort)|(?:\border\b|sort)[^.\n]*(?:key|field|attribute)"
        r"|(?:this|that|same) order|alphabetic"
    ),
    Aspect.WHITE_SPACE: (
        r"indent|\bspaces?\b|white ?space|compact|minif|pretty|(?:single|one)[ -]line|separators|block style"
    ),
    Aspect.FINAL_NEWLINE: r"new ?line|trailing|line[ -](?:end|feed|break|termin)|\bCRLF|\bLF\b|\\n|\bunix\b",
    Aspect.QUOTING: r"quot",
    Aspect.NUMBERS: (
        r"decimal|\bround|digits|precision|significant|\bzeros?\b|\.\df|nearest|as (?:they|it) appear|unchanged"
    ),
    Aspect.ROW_ORDER: (
        r"(?<!each )(?<!per )(?<!an )(?<!every )\border(?:ed|ing)?\b(?! (?:id|number|total|date|line|to)\b)|sort|ascend"
        r"|descend|alphabetic|chronolog|lexico|\brank|leaderboard|\btop\b|sequence|\bpath\b(?! to| of)|route|\btour"
        r"|\b(?:first|last)(?:[,.;:)]| and\b|\n)|(?:est|most|A) (?:down )?to (?:the )?(?:\w+est|least|Z)\b|followed by"
        r"|increasing|decreasing|correspond|same line|timeline|\bappend|\bmoves\b"
    ),
    Aspect.SAVING: r"(?!)",
    Aspect.COMMENTS: r"comment|characters|\b\d+ lines|(?:single|one)[ -]line",
}
_HINTS_AT_ORDER = r"\b(?:steps?|first|last|then|before|after|preced\w+|largest|highest|lowest|smallest|newest|oldest)\b"
_RESTORING = r"recover|restor|decrypt|decod|decompress|unpack|\bcopy\b"
_MAY_DEMAND = (
    r"\bexact(?:ly)?\b(?! (?:these|the|one|two|three|four|five|\d+)(?: \w+){0,2} (?:keys?|fields?|columns?)| once)"
    r"|\bstrict|nothing else|same (?:format|layout|style)"
)


def demands_rounding(brief: Brief) -> bool:
    return brief.says(rf"{_DEMANDS[Aspect.NUMBERS]}|\bcents?\b|{_EXACT_BYTES}")


def sureness(output: Output, variant: Equivalent, brief: Brief) -> Sureness:
    aspect = variant.aspect
    # Whoever edits a file is expected to leave the rest of it as it is.
    if brief.says(_EXACT_BYTES) or (output.is_edit and aspect != Aspect.SAVING and not output.is_code):
        return MEASUREMENT
    if aspect == Aspect.ROW_ORDER and _frees_the_only_order(output, brief):
        return SUSPECTED if brief.says(_HINTS_AT_ORDER) else PROVEN
    if brief.says(_DEMANDS[aspect]) or (output.format == "text" and brief.says(_RESTORING)):
        return MEASUREMENT
    doubts = variant.debatable + brief.says(_MAY_DEMAND)
    if aspect == Aspect.ROW_ORDER:
        return SUSPECTED if doubts or brief.says(_HINTS_AT_ORDER) else PROVEN
    if aspect == Aspect.QUOTING:
        doubts += output.content.partition(b"\n")[0].strip().decode() in brief.text
    return Sureness(max(MEASUREMENT, PROVEN - doubts))


def _frees_the_only_order(output: Output, brief: Brief) -> bool:
    rest = Brief(re.sub(ANY_ORDER, "", brief.text, flags=re.IGNORECASE))
    has_one_list = output.document is not None and len(wrong.row_lists(output.document)) == 1
    is_about_rows = not brief.says(rf"(?:keys?|columns?|fields?)\b[^.\n]{{0,25}}(?:{ANY_ORDER})")
    return rest != brief and has_one_list and is_about_rows and not rest.says(_DEMANDS[Aspect.ROW_ORDER])


def other_orders(output: Output, materials: Materials) -> Iterator[Equivalent]:
    """Only of lists whose rows say what they are. A row that is known by its position can't move."""
    document = output.document
    if not document or output.format in ("docx", "numpy"):
        return
    for place, rows in wrong.row_lists(document)[:3]:
        names = [_row_name(row, output.format == "text") for row in rows if not isinstance(row, Fixed)]
        is_nested = len(place) > 2 or any(isinstance(row, list) for row in rows)
        is_spelt_out = all(materials.brief.names(str(name)) for name in names)
        if is_nested or is_spelt_out or not _are_of_one_kind(rows) or len(set(map(repr, names))) < max(2, len(names)):
            continue
        is_record = all(isinstance(row, dict | Fixed) for row in rows) and wrong.are_alike(rows)
        numbers = [number for name in names if (number := values.as_number(name)) is not None]
        is_numeric = len(numbers) == len(names)
        is_sorted = numbers == sorted(numbers) if is_numeric else list(map(str, names)) == sorted(map(str, names))
        positions = [materials.input_text.find(str(name).split(" ")[0]) for name in names[:200]]
        follows_input = -1 not in positions and positions == sorted(positions)
        if is_sorted or is_record or follows_input:
            # An order that the solution imposed is its own choice. Any other may come with the task.
            is_a_set = is_record or (not is_numeric and materials.brief.says(r"unique|distinct|duplicate|\bset of"))
            is_imposed = is_sorted and is_a_set and not follows_input and len(names) > 2 and output.format != "xlsx"
            content = document.render(trees.edited(document.tree, {place: wrong.reversed_rows(rows)}))
            where = f" of {trees.label(trees.field_of(place))}" if place else ""
            yield Equivalent(Aspect.ROW_ORDER, f"the rows{where} in another order", content, debatable=not is_imposed)


def _are_of_one_kind(rows: list[Any]) -> bool:
    """Not so where a title, a count or a total stands among them, or where a sheet has no header."""

    def kind(row: Any) -> object:
        if isinstance(row, dict):
            return frozenset((key, values.as_number(value) is None) for key, value in row.items())
        return values.as_number(row) is None

    is_by_position = any(isinstance(row, dict) and "column A" in row for row in rows)
    return not is_by_position and len({kind(row) for row in rows if not isinstance(row, Fixed)}) == 1


def _row_name(row: Any, is_text: bool) -> Any:
    if isinstance(row, dict) and row:
        return next(iter(row)) if len(row) == 1 and is_text else next(iter(row.values()))
    return row
