"""Plain text: a list of lines, of which those like `name: value` are fields."""

import re
from collections.abc import Iterator
from typing import Any

from benchvet.variants.formats.common import final_newline
from benchvet.variants.model import Aspect, Document, Equivalent, Fixed
from benchvet.variants.values import as_number

_NAMED = re.compile(r"(\W{0,4}([A-Za-z][\w .-]{0,40}?)\**\s*(?:=|:\**(?= )|:(?=-?\d+(?:\.\d+)?$))\s*)(\S.*)")
_NO_CONTENT = re.compile(r"\W*$|\s*[#;]|\s*\[[^\]]*\]\s*$|.*:\s*$")


def read(data: bytes) -> Document:
    if b"\0" in data:
        raise ValueError("not text")
    lines, starts = data.decode().splitlines(), {}
    tree: list[Any] = []
    for line in lines:
        if len(lines) > 1 and _NO_CONTENT.match(line):
            tree.append(Fixed(line))
        elif named := _NAMED.fullmatch(line):
            starts[named[2]] = named[1]
            tree.append({named[2]: named[3]})
        else:
            tree.append(line)

    def write_line(line: Any) -> str:
        if isinstance(line, dict):
            return "".join(starts.get(name, f"{name}: ") + value for name, value in line.items())
        return str(line.value if isinstance(line, Fixed) else line)

    def render(changed: Any) -> bytes:
        kept = changed if isinstance(changed, list) else [changed]
        return "\n".join(map(write_line, kept)).encode() + b"\n" * (data.endswith(b"\n") and bool(kept))

    return Document(tree[0] if len(tree) == 1 else tree, render, has_null=False)


def equivalents(data: bytes) -> Iterator[Equivalent]:
    yield from final_newline(data, line_based=True)
    if b"." in data and as_number(number := data.decode().strip()) is not None:
        yield Equivalent(Aspect.NUMBERS, "a trailing zero", data.replace(number.encode(), f"{number}0".encode()))
