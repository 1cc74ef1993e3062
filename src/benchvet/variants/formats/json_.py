"""JSON."""

import json
import re
from collections.abc import Iterator

from benchvet.variants.formats.common import final_newline
from benchvet.variants.model import Aspect, Document, Equivalent
from benchvet.variants.trees import with_keys_reversed

_STRING_OR_FRACTION = re.compile(rb'"(?:\\.|[^"\\])*"|(\d\.\d+)(?![\deE])')


def _indent(data: bytes) -> int | None:
    match = re.search(rb"\n( +)", data)
    return len(match[1]) if match else None


def _write(tree: object, like: bytes, indent: int | None) -> bytes:
    text = json.dumps(tree, indent=indent, ensure_ascii=like.isascii())
    return text.encode() + b"\n" * like.endswith(b"\n")


def read(data: bytes) -> Document:
    return Document(json.loads(data), lambda tree: _write(tree, data, _indent(data)))


def padded_numbers(data: bytes) -> Equivalent:
    padded = _STRING_OR_FRACTION.sub(lambda match: match[0] + b"0" * bool(match[1]), data)
    return Equivalent(Aspect.NUMBERS, "fractions with a trailing zero", padded)


def equivalents(data: bytes) -> Iterator[Equivalent]:
    tree, indent = json.loads(data), _indent(data)
    # Writing again respells numbers such as 2.50, which is a question of its own.
    if all(repr(float(number)).encode() == number for number in _fractions(data)):
        yield Equivalent(Aspect.WHITE_SPACE, "other indentation", _write(tree, data, None if indent else 2))
        if json.dumps(turned := with_keys_reversed(tree)) != json.dumps(tree):
            yield Equivalent(Aspect.KEY_ORDER, "the keys in another order", _write(turned, data, indent))
    else:
        yield Equivalent(Aspect.WHITE_SPACE, "a space before the value", b" " + data)
    yield from final_newline(data, line_based=False)
    yield padded_numbers(data)


def _fractions(data: bytes) -> list[bytes]:
    found: list[bytes] = []
    json.loads(data, parse_float=lambda text: found.append(text.encode()))
    return found
