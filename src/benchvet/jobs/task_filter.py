"""What an audit says about which tasks a score can rest on."""

from collections.abc import Collection
from typing import Self

from benchvet.records import Record


class TaskFilter(Record):
    audit: str
    left_out: dict[str, str]
    """Each task's cause."""
    fails_guarded: dict[str, str] = {}
    """The same for tasks whose reference fails only under guarded rules."""
    needs_root: list[str]
    clear: list[str]
    digests: dict[str, list[str]]
    """Of every task that the audit saw, as each runner works them out."""

    def under(self, rules: Collection[str]) -> Self:
        return self.changed(left_out=self.fails_guarded | self.left_out) if "guarded" in rules else self
