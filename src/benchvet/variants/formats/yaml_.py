"""YAML."""

from collections.abc import Iterator
from typing import Any

import yaml

from benchvet.variants.formats.common import commented
from benchvet.variants.model import Aspect, Document, Equivalent
from benchvet.variants.trees import with_keys_reversed


def _write(tree: Any, **style: Any) -> bytes:
    return str(yaml.safe_dump(tree, sort_keys=False, allow_unicode=True, **style)).encode()


def read(data: bytes) -> Document:
    return Document(yaml.safe_load(data), _write)


def equivalents(data: bytes) -> Iterator[Equivalent]:
    tree = yaml.safe_load(data)
    # A verifier may read these bytes by YAML 1.2, where rewriting `on` or `010` would change a value.
    if yaml.load(_write(tree), yaml.BaseLoader) == yaml.load(data, yaml.BaseLoader):
        yield Equivalent(Aspect.WHITE_SPACE, "other indentation", _write(tree, indent=4))
        if _write(turned := with_keys_reversed(tree)) != _write(tree):
            yield Equivalent(Aspect.KEY_ORDER, "the keys in another order", _write(turned))
    yield commented(data)
