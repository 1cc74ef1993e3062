"""JSON Lines."""

import json
from collections.abc import Iterator
from typing import Any

from benchvet.variants.formats.common import final_newline
from benchvet.variants.formats.json_ import padded_numbers
from benchvet.variants.model import Aspect, Document, Equivalent
from benchvet.variants.trees import with_keys_reversed


def _write(rows: list[Any], compact: bool) -> bytes:
    separators = (",", ":") if compact else None
    return "".join(json.dumps(row, separators=separators, ensure_ascii=False) + "\n" for row in rows).encode()


def _is_compact(data: bytes) -> bool:
    return b'": ' not in data


def read(data: bytes) -> Document:
    rows = [json.loads(line) for line in data.splitlines() if line.strip()]
    return Document(rows, lambda changed: _write(changed, _is_compact(data)))


def equivalents(data: bytes) -> Iterator[Equivalent]:
    rows, compact = read(data).tree, _is_compact(data)
    yield Equivalent(Aspect.WHITE_SPACE, "other spacing within the lines", _write(rows, not compact))
    if _write(turned := with_keys_reversed(rows), compact) != _write(rows, compact):
        yield Equivalent(Aspect.KEY_ORDER, "the keys in another order", _write(turned, compact))
    yield from final_newline(data, line_based=True)
    yield padded_numbers(data)
