"""The messages between the host and a steward: two lengths, some JSON, and raw bytes."""

import json
import struct
from collections.abc import Callable, Iterator
from typing import Any

_LENGTHS = struct.Struct("!IQ")
_MAX_JSON, _MAX_DATA = 512 << 20, 2 << 30


def pack(message: dict[str, Any], data: bytes = b"") -> bytes:
    text = json.dumps(message).encode()
    return _LENGTHS.pack(len(text), len(data)) + text + data


def unpack(read: Callable[[int], bytes]) -> Iterator[tuple[dict[str, Any], bytes]]:
    """`read` gives as many bytes as it is asked for, unless the stream has ended."""
    while len(header := read(_LENGTHS.size)) == _LENGTHS.size:
        text_length, data_length = _LENGTHS.unpack(header)
        if text_length > _MAX_JSON or data_length > _MAX_DATA:
            raise ValueError("a message is too long")
        yield json.loads(read(text_length)), read(data_length)
