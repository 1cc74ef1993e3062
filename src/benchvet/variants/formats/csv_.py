"""CSV and TSV."""

import csv
import io
import re
from collections.abc import Iterator
from typing import Any

from benchvet.variants.formats.common import final_newline
from benchvet.variants.model import Aspect, Document, Equivalent
from benchvet.variants.values import as_number


class _Table:
    def __init__(self, data: bytes) -> None:
        text = data.decode("utf-8-sig")
        self.delimiter = max(",\t;", key=text.partition("\n")[0].count)
        self.line_end = "\r\n" if "\r\n" in text else "\n"
        self.rows = [row for row in csv.reader(io.StringIO(text, newline=""), delimiter=self.delimiter) if row]
        first = self.rows[0]
        is_header = len(set(first)) == len(first) and not any(re.fullmatch(r"[-\d.:/ ]*", cell) for cell in first[1:])
        is_even = all(len(row) == len(first) for row in self.rows)
        self.header = self.rows.pop(0) if is_header and is_even and as_number(first[0]) is None else None

    def write(self, rows: list[list[str]], quoting: Any = csv.QUOTE_MINIMAL, line_end: str = "") -> bytes:
        output = io.StringIO()
        style: dict[str, Any] = {"delimiter": self.delimiter, "lineterminator": line_end or self.line_end}
        csv.writer(output, **style).writerows([self.header] if self.header else [])
        csv.writer(output, quoting=quoting, **style).writerows(rows)
        return output.getvalue().encode()


def read(data: bytes) -> Document:
    table = _Table(data)
    names = table.header or [f"column {number + 1}" for number in range(max(map(len, table.rows)))]

    def render(records: list[dict[str, str]]) -> bytes:
        changed = _Table(data)
        if changed.header and records:
            changed.header = list(records[0])
        return changed.write([list(record.values()) for record in records])

    return Document([dict(zip(names, row, strict=False)) for row in table.rows], render, has_null=False)


def equivalents(data: bytes) -> Iterator[Equivalent]:
    table = _Table(data)
    if table.delimiter != "\t":
        yield Equivalent(Aspect.QUOTING, "every value quoted", table.write(table.rows, csv.QUOTE_ALL))
        other_end = "\n" if table.line_end == "\r\n" else "\r\n"
        rewritten = table.write(table.rows, line_end=other_end)
        yield Equivalent(Aspect.FINAL_NEWLINE, f"lines ended by {other_end!r}", rewritten, other_end != "\n")
    yield from final_newline(data, line_based=True)
    padded = [[cell + "0" * ("." in cell and as_number(cell) is not None) for cell in row] for row in table.rows]
    if padded != table.rows:
        yield Equivalent(Aspect.NUMBERS, "fractions with a trailing zero", table.write(padded), debatable=True)
