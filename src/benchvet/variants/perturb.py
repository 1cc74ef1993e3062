"""Other inputs that are likely to be still valid and to have another answer."""

import random
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, zip_longest

from benchvet.variants import wrong
from benchvet.variants.model import Document, Harm

_HEADER_BYTES = 128


def perturbations(data: bytes, document: Document | None) -> Iterator[tuple[str, bytes]]:
    raw = _changed_text(data) if b"\0" not in data else iter(()) if document else _flipped_bits(data)
    structured = _changed_fields(document) if document else iter(())
    seen = {data}
    for item in chain.from_iterable(zip_longest(structured, raw)):
        if item and item[1] not in seen:
            seen.add(item[1])
            yield item


def _changed_fields(document: Document) -> Iterator[tuple[str, bytes]]:
    rows = [each for each in wrong.wrong_rows(document, None) if each.harm == Harm.ROW_DROPPED]
    shifts = {each.field: each for each in wrong.wrong_values(document, None) if each.harm == Harm.SHIFTED}
    numbers_first = sorted(shifts.values(), key=lambda each: each.opposite is None)
    for each in filter(None, chain.from_iterable(zip_longest(rows[:3], numbers_first))):
        with suppress(Exception):  # The format's library won't write it, as when a key must be unique.
            yield each.description, each.render() or b""


def _changed_text(data: bytes) -> Iterator[tuple[str, bytes]]:
    chance, lines = random.Random(0), data.splitlines(keepends=True)
    yield "the second half dropped", b"".join(lines[: (len(lines) + 1) // 2])
    for share in (0.3, 1, 0.05):
        changed = re.sub(rb"[1-8](?!\d)", lambda m, p=share: bytes([m[0][0] + (chance.random() < p)]), data)  # type: ignore[misc]
        yield "some digits changed", changed
    yield "some letters changed", re.sub(rb"(?<=[a-z])e|(?<=[A-Z])E", lambda m: bytes([m[0][0] - 4]), data)


def _flipped_bits(data: bytes) -> Iterator[tuple[str, bytes]]:
    chance, start = random.Random(0), min(_HEADER_BYTES, len(data) // 2)
    # Zero bytes are mostly padding, or the high part of a length.
    offsets = [offset for offset in range(start, len(data)) if data[offset]]
    for flips in (1, 2, 4, 8, 16) * 4 if offsets else ():
        changed = bytearray(data)
        for offset in chance.sample(offsets, min(flips, len(offsets))):
            changed[offset] ^= 1 << chance.choice((0, 0, 4, 6))
        yield f"{flips} bit{'s' * (flips > 1)} flipped", bytes(changed)
