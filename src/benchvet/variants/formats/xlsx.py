"""Excel workbooks: each sheet is a list of rows."""

import io
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

import openpyxl
from openpyxl.cell import MergedCell
from openpyxl.utils import get_column_letter

from benchvet.variants.formats.common import open_zip, zipped_again
from benchvet.variants.model import Document, Equivalent, Fixed
from benchvet.variants.trees import MAX_NODES


def _header(first: tuple[Any, ...]) -> bool:
    return all(isinstance(cell, str) for cell in first) and len(set(first)) == len(first)


def _rows(sheet: Any) -> tuple[list[str], list[Any]]:
    if sheet.max_row * sheet.max_column > MAX_NODES:
        raise ValueError("too many cells")
    rows = list(sheet.iter_rows(values_only=True))
    if rows and _header(rows[0]):
        return list(rows[0]), [Fixed(None), *(dict(zip(rows[0], row, strict=True)) for row in rows[1:])]
    names = [f"column {get_column_letter(number + 1)}" for number in range(sheet.max_column)]
    return names, [dict(zip(names, row, strict=True)) for row in rows]


def read(data: bytes) -> Document:
    open_zip(data).close()
    sheets = {sheet.title: _rows(sheet) for sheet in openpyxl.load_workbook(io.BytesIO(data)).worksheets}

    def render(tree: dict[str, list[Any]]) -> bytes:
        workbook, output = openpyxl.load_workbook(io.BytesIO(data)), io.BytesIO()
        nothing: Any = {}
        for title, (names, old_rows) in sheets.items():
            for number, (old, new) in enumerate(zip_longest(old_rows, tree[title], fillvalue=nothing), 1):
                for column, name in enumerate(names, 1) if new is not old else ():
                    cell = workbook[title].cell(number, column)
                    if new.get(name) != old.get(name) and not isinstance(cell, MergedCell):
                        cell.value = new.get(name)
            workbook[title].delete_rows(len(tree[title]) + 1, max(0, len(old_rows) - len(tree[title])))
        workbook.save(output)
        return output.getvalue()

    return Document({title: rows for title, (_, rows) in sheets.items()}, render)


def equivalents(data: bytes) -> Iterator[Equivalent]:
    yield zipped_again(data)
