"""Print text that a task or an agent wrote, so that it stays text."""

import re

from rich.console import Console
from rich.text import Text

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def spelt_out(text: str) -> str:
    """With terminal escapes and other control characters made visible."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def plain(value: object, style: str = "") -> Text:
    """With no markup either."""
    return Text(spelt_out(str(value)), style)


def indented(console: Console, depth: int, *parts: Text | str | tuple[str, str]) -> None:
    for line in Text.assemble(*parts).wrap(console, max(20, console.width - depth)):
        line.rstrip()
        console.print(Text(" " * depth) + line, soft_wrap=True)
