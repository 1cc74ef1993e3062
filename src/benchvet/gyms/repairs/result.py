"""What `gym patch` did."""

from benchvet.records import Record


class Stage(Record):
    repair: str
    score: float
    """The recorded runs' pass rate in percent, after this repair and those before it."""
    points: float
    tasks: int
    needs_a_new_run: list[str]


class Patch(Record):
    output: str
    diff: str
    tasks: int
    repaired: dict[str, list[str]]
    """The kinds of repair, by task."""
    waterfall: list[Stage]
    notes: list[str]
