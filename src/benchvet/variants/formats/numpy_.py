"""NumPy arrays, alone or in an archive."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np

from benchvet.variants.formats.common import open_zip, zipped_again
from benchvet.variants.model import Aspect, Document, Equivalent
from benchvet.variants.trees import MAX_NODES


def _is_archive(data: bytes) -> bool:
    return data.startswith(b"PK")


def read(data: bytes) -> Document:
    if _is_archive(data):
        open_zip(data).close()
    loaded = np.load(io.BytesIO(data), allow_pickle=False)
    arrays = dict(loaded) if _is_archive(data) else {"": loaded}
    if sum(array.size for array in arrays.values()) > MAX_NODES:
        raise ValueError("too many values")

    def render(tree: Any) -> bytes:
        lists, output = tree if _is_archive(data) else {"": tree}, io.BytesIO()
        changed: dict[str, Any] = {name: np.array(rows, arrays[name].dtype) for name, rows in lists.items()}
        np.savez(output, **changed) if _is_archive(data) else np.save(output, changed[""])
        return output.getvalue()

    lists = {name: array.tolist() for name, array in arrays.items()}
    return Document(lists if _is_archive(data) else lists[""], render)


def equivalents(data: bytes) -> Iterator[Equivalent]:
    if _is_archive(data):
        yield zipped_again(data)
    else:
        output = io.BytesIO()
        np.lib.format.write_array(output, np.load(io.BytesIO(data), allow_pickle=False), version=(2, 0))
        yield Equivalent(Aspect.SAVING, "the same array under a newer header", output.getvalue())
