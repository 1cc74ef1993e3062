"""Take a trial's logs out of its sandbox, with no secret in them."""

import json
import os
from collections.abc import Collection
from functools import cache

from benchvet.sandbox.protocol import Place
from benchvet.sandbox.proxy import proxy_secrets

MAX_FILE_BYTES = 8 << 20
_MAX_FOLDER_BYTES = 64 << 20
_MAX_FILES = 1000
_SHORTEST_SECRET = 4


@cache
def _spellings(names: tuple[str, ...]) -> list[bytes]:
    secrets = [*proxy_secrets(), *(os.environ.get(name, "") for name in names)]
    long = [secret for secret in secrets if len(secret) >= _SHORTEST_SECRET]
    return sorted({*map(os.fsencode, long), *(json.dumps(s)[1:-1].encode() for s in long)}, key=len, reverse=True)


def redact(data: bytes, names: Collection[str]) -> bytes:
    """`names` are those of the host's variables that hold secrets."""
    for secret in _spellings(tuple(names)):
        data = data.replace(secret, b"[redacted]")
    return data


def redact_text(text: str, names: Collection[str]) -> str:
    return redact(text.encode(errors="replace"), names).decode(errors="replace")


async def collect(place: Place, name: str, names: Collection[str]) -> tuple[dict[str, bytes], list[str]]:
    """The regular files of /logs/NAME, and a note if any was cut or left out."""
    folder = f"/logs/{name}"
    files = [entry for entry in await place.walk(folder) if entry.is_file and entry.path.startswith(f"{folder}/")]
    logs: dict[str, bytes] = {}
    room = _MAX_FOLDER_BYTES
    for entry in sorted(files, key=lambda entry: (entry.path.count("/"), not entry.path.endswith(".txt"), entry.size)):
        if room > 0 and len(logs) < _MAX_FILES and len(entry.path) < 1000:
            data = await place.get(entry.path, MAX_FILE_BYTES) or b""
            logs[entry.path.removeprefix("/logs/")] = redact(data, names)
            room -= len(data)
    complete = len(logs) == len(files) and all(entry.size <= MAX_FILE_BYTES for entry in files)
    return logs, [] if complete else [f"{folder} was cut to 8 MiB a file, 64 MiB and 1,000 files"]
