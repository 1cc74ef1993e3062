"""Take a trial's logs out of its sandbox."""

from benchvet.sandbox.protocol import Place

MAX_FILE_BYTES = 8 << 20
_MAX_FOLDER_BYTES = 64 << 20
_MAX_FILES = 1000


async def collect(place: Place, name: str) -> tuple[dict[str, bytes], list[str]]:
    """The regular files of /logs/NAME, and a note if any was cut or left out."""
    folder = f"/logs/{name}"
    files = [entry for entry in await place.walk(folder) if entry.is_file and entry.path.startswith(f"{folder}/")]
    logs: dict[str, bytes] = {}
    room = _MAX_FOLDER_BYTES
    for entry in sorted(files, key=lambda entry: (entry.path.count("/"), not entry.path.endswith(".txt"), entry.size)):
        if room > 0 and len(logs) < _MAX_FILES and len(entry.path) < 1000:
            data = await place.get(entry.path, MAX_FILE_BYTES) or b""
            logs[entry.path.removeprefix("/logs/")] = data
            room -= len(data)
    complete = len(logs) == len(files) and all(entry.size <= MAX_FILE_BYTES for entry in files)
    return logs, [] if complete else [f"{folder} was cut to 8 MiB a file, 64 MiB and 1,000 files"]
