"""Print blocks. Tables are padded here, since rich's own take seconds for thousands of rows."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len
from rich.console import Console

from benchvet.report.blocks import Block
from benchvet.report.text import plain, spelt_out

_WIDEST_COLUMN, _NARROWEST_LAST = 48, 40


def print_blocks(console: Console, blocks: Iterable[Block]) -> None:
    for block in filter(None, blocks):
        if block.title:
            console.print(plain(block.title, "bold"), soft_wrap=True)
        table = _table([block.header, *block.rows], console.width) if block.rows else ()
        console.file.write("\n".join([*table, *map(spelt_out, block.lines), "", ""]))
    console.file.flush()


def _table(rows: Sequence[Sequence[str]], room: int) -> Iterator[str]:
    cells = [list(map(spelt_out, row)) for row in rows]
    widths = [min(_WIDEST_COLUMN, max(map(cell_len, column))) + 2 for column in zip(*cells, strict=True)][:-1]
    last_width = max(_NARROWEST_LAST, room - sum(widths))
    for *first, last in cells:
        start = "".join(cell + " " * max(2, width - cell_len(cell)) for cell, width in zip(first, widths, strict=True))
        lines = textwrap.wrap(last, last_width, break_long_words=False) if len(last) > last_width else [last]
        yield (start + f"\n{' ' * sum(widths)}".join(lines)).rstrip()
