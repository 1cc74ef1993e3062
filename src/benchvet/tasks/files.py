"""Read a task's files without following a link out of it."""

import codecs
import hashlib
import os
import re
import stat
from collections.abc import Collection, Iterable, Iterator
from itertools import accumulate
from pathlib import Path

from benchvet.errors import TaskError

MAX_TEXT_BYTES = 1 << 20
_MAX_SCRIPT_BYTES = 16 << 20
_SCRIPT_SUFFIXES = (".sh", ".bash")
LOCK_FILE = "benchvet.lock"
HARBORS_DIGEST = "harbor:"
_HARBOR_COVERS = re.compile(
    r"(?:task\.toml|instruction\.md|README\.md|trajectory\.json)$|(?:environment|tests|solution|steps)/"
)
_HARBOR_IGNORES = re.compile(r"(?:^|/)(?:__pycache__/|\.DS_Store$)|(?:\.pyc|\.sw[po]|~)$")


def inside(task_dir: Path, relative: str) -> Path:
    """The path of a task's part, which must not lead out of the task."""
    path = task_dir / relative
    steps = accumulate(relative.split("/"), lambda above, name: f"{above}/{name}")
    is_plain = (
        relative[:1] != "/" and ".." not in relative and not any(os.path.islink(f"{task_dir}/{s}") for s in steps)
    )
    if not is_plain and not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(task_dir)):
        raise TaskError(f"{relative} leads out of the task folder; put the file itself there, not a link")
    return path


def read_text(task_dir: Path, relative: str) -> str:
    path = inside(task_dir, relative)
    if not path.is_file():
        raise TaskError(f"{relative} is missing")
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise TaskError(f"{relative} is over the limit of 1 MiB")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise TaskError(f"{relative} is not UTF-8 (byte {error.start}); save it as UTF-8") from None


def walk(folder: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Folders, regular files and links under a folder, parents first. Links are not followed."""
    pending = [""]
    while pending:
        prefix = pending.pop()
        with os.scandir(folder / prefix) as entries:
            for entry in sorted(entries, key=lambda entry: entry.name):
                status = entry.stat(follow_symlinks=False)
                if stat.S_ISDIR(status.st_mode):
                    pending.append(f"{prefix}{entry.name}/")
                if stat.S_IFMT(status.st_mode) in (stat.S_IFDIR, stat.S_IFREG, stat.S_IFLNK):
                    yield prefix + entry.name, status


def repaired_script(path: Path) -> bytes | None:
    """A script that was saved on Windows, as a shell can run it. None for any other file.

    Data files are never changed: their line ends may be the point of the task.
    """
    with path.open("rb") as file:
        start = file.read(5).removeprefix(codecs.BOM_UTF8)
        if not (start.startswith(b"#!") or path.suffix in _SCRIPT_SUFFIXES):
            return None
        file.seek(0)
        saved = file.read(_MAX_SCRIPT_BYTES + 1)
    if len(saved) > _MAX_SCRIPT_BYTES:
        return None
    repaired = unix_script(saved)
    return None if repaired == saved else repaired


def unix_script(saved: bytes) -> bytes:
    script = saved.removeprefix(codecs.BOM_UTF8)
    # A script whose first line ends plainly holds its carriage returns on purpose.
    saved_on_windows = script.partition(b"\n")[0].endswith(b"\r") and b"\0" not in script
    return script.replace(b"\r\n", b"\n") if saved_on_windows else script


def texts(folder: Path) -> dict[str, str]:
    """The small text files under a folder, by relative path."""
    found = {}
    for relative, status in walk(folder) if folder.is_dir() else ():
        if stat.S_ISREG(status.st_mode) and status.st_size <= MAX_TEXT_BYTES:
            text = (folder / relative).read_text(encoding="utf-8-sig", errors="replace")
            if "\0" not in text:
                found[relative] = text
    return found


def digest(
    folder: Path, *, with_modes: bool = False, as_benchflow: bool = False, only: Collection[str] | None = None
) -> str:
    """BenchFlow's task digest, with the targets of links and without our lock file. Images also depend on modes."""
    left_out = {".benchflow-source.json", *[LOCK_FILE] * (not as_benchflow)}
    total = hashlib.sha256()
    for relative, status in sorted(walk(folder), key=lambda entry: entry[0]):
        if only is not None and not any(f"{relative}/".startswith(f"{path}/") for path in only):
            continue
        if with_modes:
            total.update(os.fsencode(f"{relative}\0{status.st_mode}\0"))
        if stat.S_ISLNK(status.st_mode) and not as_benchflow:
            total.update(os.fsencode(f"{relative}\0->{os.readlink(folder / relative)}\0"))
        elif stat.S_ISREG(status.st_mode) and relative not in left_out:
            with (folder / relative).open("rb") as file:
                total.update(os.fsencode(relative) + b"\0" + hashlib.file_digest(file, "sha256").digest())
    return f"sha256:{total.hexdigest()}"


def harbor_digest(folder: Path) -> str:
    """The digest in Harbor's lock files and packages, under its default rules for ignoring files."""
    total = hashlib.sha256()
    for relative, status in sorted(walk(folder), key=lambda entry: entry[0]):
        if stat.S_ISREG(status.st_mode) and _HARBOR_COVERS.match(relative) and not _HARBOR_IGNORES.search(relative):
            with (folder / relative).open("rb") as file:
                total.update(os.fsencode(f"{relative}\0{hashlib.file_digest(file, 'sha256').hexdigest()}\n"))
    return f"{HARBORS_DIGEST}sha256:{total.hexdigest()}"


def is_other_version(found: str | None, known: Iterable[str | None]) -> bool:
    """Digests that were worked out in different ways say nothing about each other."""
    comparable = [other for other in known if found and other and other.split(":")[0] == found.split(":")[0]]
    return bool(comparable) and found not in comparable
