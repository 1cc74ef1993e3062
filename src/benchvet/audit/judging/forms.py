"""Decide how sure we can be that the requirements allow another form of an answer."""

import re
from collections.abc import Iterator
from typing import Any

from benchvet.audit.evidence.answer import Output
from benchvet.audit.evidence.materials import Materials
from benchvet.audit.judging.wrongness import MEASUREMENT, PROVEN, SUSPECTED, Sureness
from benchvet.audit.spec import cues
from benchvet.audit.spec.reading import Passage
from benchvet.audit.spec.requirements import Requirement
from benchvet.variants import trees, values, wrong
from benchvet.variants.model import Aspect, Equivalent, Fixed


def demands_rounding(passage: Passage) -> bool:
    return passage.is_exact or bool(passage.says(cues.FORM[Aspect.NUMBERS]))


def requirement(output: Output, variant: Equivalent) -> Requirement | None:
    """The one that the variant keeps."""
    passage = output.passage
    if variant.aspect != Aspect.ROW_ORDER:
        return passage.asking_for()
    order = passage.order()
    return order[1] if order else passage.says(cues.ANY_ORDER) or passage.asking_for()


def sureness(output: Output, variant: Equivalent) -> Sureness:
    aspect, passage = variant.aspect, output.passage
    if aspect == Aspect.ROW_ORDER and (order := passage.order()):
        return PROVEN if order[0] == "any" else MEASUREMENT
    # Whoever edits a file is expected to leave the rest of it as it is.
    if passage.is_exact or (output.is_edit and aspect != Aspect.SAVING and not output.is_code):
        return MEASUREMENT
    if aspect == Aspect.ROW_ORDER and _frees_the_only_order(output):
        return SUSPECTED if passage.says(cues.HINT_OF_ORDER) else PROVEN
    if passage.says(cues.FORM[aspect]) or (output.format == "text" and passage.says(cues.RESTORING)):
        return MEASUREMENT
    doubts = [variant.debatable, passage.says(cues.MAYBE_EXACT)]
    if aspect == Aspect.ROW_ORDER:
        return SUSPECTED if any(doubts) or passage.says(cues.HINT_OF_ORDER) else PROVEN
    if aspect == Aspect.QUOTING:
        doubts.append(output.content.partition(b"\n")[0].strip().decode() in passage.spec.text)
    return Sureness(max(MEASUREMENT, PROVEN - sum(map(bool, doubts))))


def _frees_the_only_order(output: Output) -> bool:
    said = "\n".join(each.wording for each in output.passage.requirements)
    rest = re.sub(cues.ANY_ORDER.anywhere, "", said, flags=re.IGNORECASE)
    has_one_list = output.document is not None and len(wrong.row_lists(output.document)) == 1
    is_about_keys = re.search(rf"(?i)(?:keys?|columns?|fields?)\b[^.\n]{{0,25}}(?:{cues.ANY_ORDER.anywhere})", said)
    return rest != said and has_one_list and not is_about_keys and not cues.FORM[Aspect.ROW_ORDER].is_in(rest)


def other_orders(output: Output, materials: Materials) -> Iterator[Equivalent]:
    """Only of lists whose rows say what they are. A row that is known by its position can't move."""
    document = output.document
    if not document or output.format in ("docx", "numpy"):
        return
    for place, rows in wrong.row_lists(document)[:3]:
        names = [_row_name(row, output.format == "text") for row in rows if not isinstance(row, Fixed)]
        is_nested = len(place) > 2 or any(isinstance(row, list) for row in rows)
        is_spelt_out = all(output.passage.spec.names(str(name)) for name in names)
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
            is_a_set = is_record or (not is_numeric and bool(output.passage.says(cues.A_SET)))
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
