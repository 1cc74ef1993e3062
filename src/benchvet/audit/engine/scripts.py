"""Write the stand-alone script that shows a finding."""

import base64
import posixpath
import shlex
import stat
from collections.abc import Mapping, Sequence
from pathlib import Path

from benchvet.sandbox.protocol import Entry

Edits = Mapping[str, bytes | None]
"""New contents by path. None removes a file."""

SWAPPED_IN_TIME = "agent/swapped-in-time"
_PRELUDE, _SWAP = Path(__file__).with_name("prelude.sh"), Path(__file__).with_name("swap.sh")
_SWAP_FOLDER = "/tmp/benchvet-swap"
_END = "END_OF_FILE"


def script(purpose: str, *steps: str) -> bytes:
    comment = " ".join(purpose.split())
    first_line, _, helpers = _PRELUDE.read_text().partition("\n")
    return "\n".join([first_line, f"# {comment}", helpers, *filter(None, steps), ""]).encode(errors="surrogateescape")


def write_file(path: str, content: bytes) -> str:
    """Readable where the shell can carry the content as it is."""
    text = content.decode(errors="replace")
    if "\ufffd" not in text and "\0" not in text and "\r" not in text and _END not in text:
        if text.endswith("\n"):
            return f"put {shlex.quote(path)} <<'{_END}'\n{text}{_END}"
        return f"printf %s {shlex.quote(text)} | put {shlex.quote(path)}"
    return f"base64 -d <<'{_END}' | put {shlex.quote(path)}\n{base64.b64encode(content).decode()}\n{_END}"


def apply_edits(edits: Edits) -> str:
    return "\n".join(
        f"rm -rf {shlex.quote(path)}" if content is None else write_file(path, content)
        for path, content in edits.items()
    )


def swapping(solve: str, path: str, written: bytes, instead: bytes | None, built: Sequence[str]) -> str:
    """Run the solution, and change one file as soon as it is written, so that what follows is made from the change."""
    files = {"written": written, "hook": _SWAP.read_bytes()} | ({} if instead is None else {"instead": instead})
    return "\n".join(
        [
            f"# The solution, with {' '.join(path.split())} changed before it is built or served.",
            *(write_file(f"{_SWAP_FOLDER}/{name}", content) for name, content in files.items()),
            variables(SWAP=_SWAP_FOLDER, SWAP_PATH=path, SWAP_BUILT="\n".join(built), BASH_ENV=f"{_SWAP_FOLDER}/hook"),
            'echo /proc/[0-9]* >"$SWAP/before"',
            solve,
            f"bash -c 'swap; swapped_in_time' && : >/logs/{SWAPPED_IN_TIME}",
            'rm -rf "$SWAP"',
        ]
    )


def write_entry(entry: Entry) -> str:
    path = shlex.quote(entry.path)
    if entry.is_dir:
        return f"mkdir -p {path}"
    if entry.link:
        return f"mkdir -p {shlex.quote(posixpath.dirname(entry.path))} && ln -sfn {shlex.quote(entry.link)} {path}"
    content = entry.content if isinstance(entry.content, bytes) else entry.content.read_bytes()
    return write_file(entry.path, content) + f"\nchmod +x {path}" * bool(entry.mode & stat.S_IXUSR)


def variables(**values: str) -> str:
    return "\n".join(f"export {name}={shlex.quote(value)}" for name, value in values.items())
