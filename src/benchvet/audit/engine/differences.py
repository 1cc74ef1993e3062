"""Show how what a script left differs from what the reference leaves."""

import difflib
from collections.abc import Iterator

from benchvet.audit.engine.asker import Asker
from benchvet.audit.spec.names import named_paths
from benchvet.sandbox.protocol import Sandbox
from benchvet.trials.end_state import agents_changes
from benchvet.trials.workspace import is_clutter, is_under

_MAX_FILES, _MAX_FILE_BYTES, _MAX_CHARACTERS, _MAX_LINES = 20, 1 << 20, 6000, 2000


async def against_reference(asker: Asker, sandbox: Sandbox) -> str | None:
    own_folders = (asker.workdir, *named_paths(asker.task.instruction))
    paths = [change.entry.path for change in await agents_changes(sandbox) if not change.entry.is_dir]
    paths = [path for path in paths if not is_clutter(path, *own_folders) and not is_under(path, "/tmp/solution")]
    paths.sort(key=lambda path: path.rpartition("/")[2] not in asker.task.instruction)
    lines: list[str] = []
    for path in paths[:_MAX_FILES]:
        before = asker.solved_files.get(path) or await asker.untouched.get(path, _MAX_FILE_BYTES) or b""
        after = await sandbox.get(path, max(len(before), _MAX_FILE_BYTES)) or b""
        lines += _diff(path, before, after) if before != after else ()
    text = "\n".join(line[:300] for line in lines)
    return text[:_MAX_CHARACTERS] + "\n[cut]" * (len(text) > _MAX_CHARACTERS) or None


def _diff(path: str, before: bytes, after: bytes) -> Iterator[str]:
    if b"\0" in before or b"\0" in after:
        yield f"Binary file {path} differs ({len(before)} bytes, then {len(after)})"
        return
    old, new = (data.decode(errors="replace").split("\n") if data else [] for data in (before, after))
    # difflib is quadratic, so it gets a window that starts near the first difference.
    start = max(0, next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), 0) - _MAX_LINES // 2)
    window = slice(start, start + _MAX_LINES)
    yield from difflib.unified_diff(old[window], new[window], f"reference{path}", f"submitted{path}", lineterm="", n=2)
