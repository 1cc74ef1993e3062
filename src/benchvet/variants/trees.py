"""Walk and edit a tree of maps, lists and scalars without changing the original."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from benchvet.variants.model import Field, Fixed, Place

MAX_NODES = 200_000
MAX_DEPTH = 50
REMOVED = object()


def nodes(tree: Any) -> Iterator[tuple[Place, Any]]:
    pending: list[tuple[Place, Any]] = [((), tree)]
    for _ in range(MAX_NODES):
        if not pending:
            return
        place, node = pending.pop()
        if len(place) > MAX_DEPTH:
            raise ValueError(f"nested deeper than {MAX_DEPTH} levels")
        if not isinstance(node, Fixed):
            yield place, node
        pending += [((*place, key), child) for key, child in reversed(_children(node))]
    raise ValueError(f"more than {MAX_NODES} values")


def _children(node: Any) -> list[tuple[Any, Any]]:
    return list(node.items()) if isinstance(node, dict) else list(enumerate(node)) if isinstance(node, list) else []


def field_of(place: Place) -> Field:
    return tuple(key if isinstance(key, str) else None for key in place)


def fields(tree: Any) -> dict[Field, dict[Place, Any]]:
    """The scalars, grouped by field."""
    found: dict[Field, dict[Place, Any]] = defaultdict(dict)
    for place, node in nodes(tree):
        if not isinstance(node, dict | list):
            found[field_of(place)][place] = node
    return dict(found)


def edited(tree: Any, edits: Mapping[Place, Any]) -> Any:
    if () in edits:
        return edits[()]
    if not edits:
        return tree
    below: dict[Any, dict[Place, Any]] = defaultdict(dict)
    for place, value in edits.items():
        below[place[0]][place[1:]] = value
    children = [(key, edited(child, below.get(key, {}))) for key, child in _children(tree)]
    kept = [(key, child) for key, child in children if child is not REMOVED]
    return dict(kept) if isinstance(tree, dict) else [child for _, child in kept]


def with_keys_reversed(tree: Any) -> Any:
    if isinstance(tree, dict):
        return {key: with_keys_reversed(tree[key]) for key in reversed(tree)}
    return [with_keys_reversed(child) for child in tree] if isinstance(tree, list) else tree


def label(field: Field | None) -> str:
    return (
        "".join("[]" if key is None else f".{key}" for key in field or ())
        .removeprefix("[].")
        .lstrip(".")
        .replace("[]", "row", field == (None,))
        or "the value"
    )
