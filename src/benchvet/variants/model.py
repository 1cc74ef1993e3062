"""What the formats offer, and what is made from it."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

Place = tuple[str | int, ...]
"""Keys and indexes from the root of a tree."""
Field = tuple[str | None, ...]
"""A place with None for each index: the same part of every row."""


@dataclass(frozen=True)
class Fixed:
    """A part of a tree that is no part of the answer, such as a comment."""

    value: Any


@dataclass(frozen=True)
class Document:
    tree: Any
    """Maps, lists and scalars."""
    render: Callable[[Any], bytes]
    """Writes a changed copy of the tree as a file."""
    has_null: bool = True


class Aspect(StrEnum):
    KEY_ORDER = "key order"
    WHITE_SPACE = "white space"
    FINAL_NEWLINE = "final newline"
    QUOTING = "quoting"
    NUMBERS = "number spelling"
    ROW_ORDER = "row order"
    SAVING = "saving"
    COMMENTS = "comments"


@dataclass(frozen=True)
class Equivalent:
    aspect: Aspect
    description: str
    content: bytes
    debatable: bool = False
    """Whether custom alone might rule it out."""


class Harm(StrEnum):
    """How a wrong variant is wrong."""

    MISSING = "missing"
    HOLLOW = "hollow"
    JUNK = "junk"
    ABSURD = "absurd"
    SHIFTED = "shifted"
    BLANKED = "blanked"
    HEDGED = "hedged"
    ROW_DROPPED = "row dropped"
    ROW_ADDED = "row added"
    ROWS_REVERSED = "rows reversed"
    UNDONE = "undone"
    STUB = "stub"
    MUTANT = "mutant"


@dataclass(frozen=True)
class Wrong:
    harm: Harm
    description: str
    render: Callable[[], bytes | None]
    """None removes the file."""
    field: Field | None = None
    """None for the whole file. For code, the function's name."""
    changes: tuple[tuple[Any, Any], ...] = ()
    """Old and new values."""
    partial: bool = False
    """Whether it leaves most of the field right."""
    opposite: "Wrong | None" = None
    """The same error in the other direction."""
