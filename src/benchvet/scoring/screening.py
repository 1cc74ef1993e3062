"""What an audit says about which tasks a score can rest on."""

from benchvet.records import Record


class Screening(Record):
    audit: str
    left_out: dict[str, str]
    """Each task's cause."""
    needs_root: list[str]
    clear: list[str]
    digests: dict[str, list[str]]
    """Of every task that the audit saw, as each runner works them out."""
