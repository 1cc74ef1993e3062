"""Wrong variants of any tree: each field, row and key broken in turn."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from benchvet.variants import trees, values
from benchvet.variants.model import Document, Field, Fixed, Harm, Place, Wrong
from benchvet.variants.trees import REMOVED, label

_MOST_LISTS = 8


def brief(value: Any) -> str:
    text = "nothing" if value is REMOVED else "null" if value is None else repr(value)
    return text if len(text) <= 40 else f"{text[:37]}..."


def change(document: Document, harm: Harm, old: Mapping[Place, Any], how: Callable[[Any], Any], of: int = 0) -> Wrong:
    """Apply `how` to these values, which are all of one field of `of` values."""
    new = {place: how(value) for place, value in old.items()}
    first = next(iter(old))
    field = trees.field_of(first)
    which = "every " if len(old) > 1 else "one " if of > 1 else ""
    return Wrong(
        harm,
        f"{which}{label(field)} changed ({brief(old[first])} to {brief(new[first])})",
        lambda: document.render(trees.edited(document.tree, new)),
        field,
        tuple(zip(old.values(), new.values(), strict=True)),
        partial=len(old) < of,
    )


def answer_fields(document: Document, original: Document | None) -> dict[Field, dict[Place, Any]]:
    """The values that the solution wrote. What it left as it was is no part of its answer."""
    before = {field: set(map(repr, old.values())) for field, old in trees.fields(original and original.tree).items()}
    found = {
        field: {place: value for place, value in leaves.items() if repr(value) not in before.get(field, ())}
        for field, leaves in trees.fields(document.tree).items()
    }
    found = {field: {p: v for p, v in leaves.items() if v not in (None, "")} for field, leaves in found.items()}
    return {field: leaves for field, leaves in found.items() if leaves}


def wrong_values(document: Document, original: Document | None) -> Iterator[Wrong]:
    before = trees.fields(original and original.tree)
    for field, leaves in answer_fields(document, original).items():
        for wrong in _wrong_field(document, leaves, list(before.get(field, {}).values())):
            if any(old != new or type(old) is not type(new) for old, new in wrong.changes):
                yield wrong


def _wrong_field(document: Document, leaves: dict[Place, Any], before: list[Any]) -> Iterator[Wrong]:
    places, size = list(leaves), len(leaves)
    numeric = all(values.as_number(value) is not None for value in leaves.values())

    def both_ways(harm: Harm, chosen: Mapping[Place, Any], how: Callable[[Any, int], Any]) -> Wrong:
        up, down = (change(document, harm, chosen, lambda value, s=s: how(value, s), size) for s in (1, -1))  # type: ignore[misc]
        return replace(up, opposite=down if numeric else None)

    yield both_ways(Harm.ABSURD, leaves, values.absurd)
    if not all(isinstance(value, bool) for value in leaves.values()):
        yield (shift := both_ways(Harm.SHIFTED, leaves, values.shifted))
        if shift.opposite:
            yield replace(shift.opposite, opposite=replace(shift, opposite=None))
    for place in dict.fromkeys([places[-1], places[size // 2], places[0]]) if size > 1 else ():
        yield both_ways(Harm.ABSURD, {place: leaves[place]}, values.absurd)
    if size == 1 and len(before) == 1:
        yield change(document, Harm.UNDONE, leaves, lambda _: before[0])
    sample = leaves[places[0]]
    if numeric and not isinstance(sample, int):
        yield change(document, Harm.BLANKED, leaves, lambda old: "nan" if isinstance(old, str) else float("nan"))
    if places[0] and sample is not False:
        yield change(document, Harm.BLANKED, leaves, lambda _: None if document.has_null else "")
        if isinstance(places[0][-1], str):
            yield change(document, Harm.BLANKED, leaves, lambda _: REMOVED)
    if size == 1 and isinstance(sample, str) and not values.is_prose(sample):
        yield change(document, Harm.HEDGED, leaves, values.hedged)


def row_lists(document: Document) -> list[tuple[Place, list[Any]]]:
    """The longest list of each field, longest first."""
    lists = [(place, node) for place, node in trees.nodes(document.tree) if isinstance(node, list) and node]
    longest = {trees.field_of(place): (place, rows) for place, rows in sorted(lists, key=lambda item: len(item[1]))}
    return sorted(longest.values(), key=lambda item: -len(item[1]))[:_MOST_LISTS]


def reversed_rows(rows: list[Any]) -> list[Any]:
    moving = [row for row in rows if not isinstance(row, Fixed)]
    return [row if isinstance(row, Fixed) else moving.pop() for row in rows]


def are_alike(rows: list[Any]) -> bool:
    shapes = {
        frozenset(row) if isinstance(row, dict) else type(row) is list for row in rows if not isinstance(row, Fixed)
    }
    return len(shapes) == 1


def wrong_rows(document: Document, original: Document | None) -> Iterator[Wrong]:
    old_rows = {repr(node) for _, node in trees.nodes(original and original.tree)}
    for place, rows in row_lists(document):
        own = [i for i, row in enumerate(rows) if not isinstance(row, Fixed) and repr(row) not in old_rows]
        if own and are_alike(rows):
            yield from _wrong_list(document, place, rows, own)


def _wrong_list(document: Document, place: Place, rows: list[Any], own: list[int]) -> Iterator[Wrong]:
    field = trees.field_of(place)

    def variant(harm: Harm, description: str, new: list[Any], partial: bool = True) -> Wrong:
        description = f"{description} in {label(field)}" if field else description
        render = lambda: document.render(trees.edited(document.tree, {place: new}))  # noqa: E731
        return Wrong(harm, description, render, (*field, None), ((rows[own[0]], None),), partial)

    def without(dropped: list[int]) -> list[Any]:
        return trees.edited(rows, {(index,): REMOVED for index in dropped})  # type: ignore[no-any-return]

    yield variant(Harm.HOLLOW, "no rows", without(own), partial=False)
    if len(own) > 2:
        yield variant(Harm.ROW_DROPPED, f"only the first of {len(own)} rows", without(own[1:]), partial=False)
    for name, index in {"the last": own[-1], "the first": own[0]}.items() if len(own) > 1 else ():
        yield variant(Harm.ROW_DROPPED, f"{name} of {len(own)} rows dropped", without([index]))
    last = rows[own[-1]]
    scalars = {where: value for leaves in trees.fields(last).values() for where, value in leaves.items()}
    made_up = trees.edited(last, {where: values.shifted(value) for where, value in scalars.items()})
    if made_up not in rows:
        yield variant(Harm.ROW_ADDED, "a made-up row added", [*rows[: own[-1] + 1], made_up, *rows[own[-1] + 1 :]])
    if reversed_rows(rows) != rows:
        yield variant(Harm.ROWS_REVERSED, "the rows reversed", reversed_rows(rows))
