"""TOML."""

import tomllib
from collections.abc import Iterator
from typing import Any

import tomli_w

from benchvet.variants.formats.common import commented
from benchvet.variants.model import Aspect, Document, Equivalent
from benchvet.variants.trees import with_keys_reversed


def _write(tree: dict[str, Any]) -> bytes:
    return tomli_w.dumps(tree).encode()


def read(data: bytes) -> Document:
    return Document(tomllib.loads(data.decode()), _write, has_null=False)


def equivalents(data: bytes) -> Iterator[Equivalent]:
    tree = read(data).tree
    yield Equivalent(Aspect.WHITE_SPACE, "the same values laid out afresh", _write(tree))
    if _write(turned := with_keys_reversed(tree)) != _write(tree):
        yield Equivalent(Aspect.KEY_ORDER, "the keys in another order", _write(turned))
    yield commented(data)
