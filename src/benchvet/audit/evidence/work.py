"""The Work: what the reference changed, split into parts."""

import difflib
import io
import posixpath
import re
import stat
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from benchvet.audit.engine.asker import Asker
from benchvet.audit.spec.names import named_paths
from benchvet.sandbox.protocol import Change, Sandbox
from benchvet.trials.end_state import agents_changes
from benchvet.trials.workspace import is_clutter, is_under
from benchvet.variants.registry import MAX_BYTES

_MOST_FILES_READ, _MOST_LINES_COMPARED = 300, 5000
_PACKAGE_RECORD = re.compile(
    r"/var/lib/dpkg/info/([^/:]+)(?::\w+)?\.list$|/([^/]+?)-[^/-]+\.dist-info/METADATA$"
    r"|/node_modules/((?:@[^/]+/)?[^/]+)/package\.json$"
)


@dataclass(frozen=True)
class Part:
    kind: Literal["file", "hunk", "deletion", "git state", "package", "service"]
    name: str
    paths: tuple[str, ...] = ()
    lines: tuple[int, int] | None = None

    def __str__(self) -> str:
        return f"{self.kind} {self.name}" + (f", lines {self.lines[0]} to {self.lines[1]}" if self.lines else "")


@dataclass(frozen=True)
class WrittenFile:
    path: str
    content: bytes | None
    """None if it is too large, or one of too many."""
    original: bytes | None
    """None if the reference created it."""
    is_large_program: bool = False


@dataclass(frozen=True)
class Work:
    files: Mapping[str, WrittenFile] = field(default_factory=dict)
    parts: Sequence[Part] = ()

    def of_kind(self, kind: str) -> list[Part]:
        return [part for part in self.parts if part.kind == kind]

    @property
    def contents(self) -> dict[str, bytes]:
        return {path: file.content for path, file in self.files.items() if file.content is not None}

    def leaves_the_same_files(self, other: "Work") -> bool:
        """False where we don't hold them all."""
        own, theirs = self.contents, other.contents
        if not own or not (own.keys() == theirs.keys() == self.files.keys() == other.files.keys()):
            return False
        return all(
            content == theirs[path] or _undated(content) == _undated(theirs[path]) for path, content in own.items()
        )


def _undated(content: bytes) -> object:
    """An Office file, like any zip archive, notes when it was saved."""
    try:
        members = zipfile.ZipFile(io.BytesIO(content)).infolist()
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        return content
    return [(member.filename, member.CRC) for member in members if member.filename != "docProps/core.xml"]


async def read_work(asker: Asker, sandbox: Sandbox) -> Work:
    instruction, changes = asker.task.instruction, await agents_changes(sandbox)
    packages = list(_packages(changes))
    # What a package manager puts under /etc is a part of that package, unless the solution names it.
    source = asker.solution.source if asker.solution else ""
    own_folders = (asker.workdir, *named_paths(instruction))
    own = [
        change
        for change in changes
        if change.entry.is_file
        if not is_clutter(path := change.entry.path, *own_folders)
        or (is_under(path, "/etc") and (path in source or not packages))
    ]
    written = [change.entry for change in own if change.kind != "deleted"]
    written.sort(key=lambda entry: posixpath.basename(entry.path) not in instruction)
    files = {}
    for number, entry in enumerate(written):
        fits = entry.size <= MAX_BYTES and number < _MOST_FILES_READ
        content = await sandbox.get(entry.path, MAX_BYTES) if fits else None
        original = await asker.untouched.get(entry.path, MAX_BYTES if fits else 2)
        if content is None or content != original:
            files[entry.path] = WrittenFile(entry.path, content, original, not fits and bool(entry.mode & stat.S_IXUSR))
    parts = [part for file in files.values() for part in (Part("file", file.path, (file.path,)), *_hunks(file))]
    parts += [Part("deletion", change.entry.path, (change.entry.path,)) for change in own if change.kind == "deleted"]
    return Work(files, [*parts, *_git_states(changes), *packages])


def _hunks(file: WrittenFile) -> Iterator[Part]:
    if file.content is None or file.original is None or b"\0" in file.content:
        return
    before, after = file.original.splitlines(), file.content.splitlines()
    if max(len(before), len(after)) <= _MOST_LINES_COMPARED:
        for change, _, _, start, end in difflib.SequenceMatcher(None, before, after).get_opcodes():
            if change != "equal":
                yield Part("hunk", file.path, (file.path,), (start + 1, max(start + 1, end)))


def _git_states(changes: Sequence[Change]) -> Iterator[Part]:
    by_repository = defaultdict(list)
    for change in changes:
        repository, is_in_git, inner = change.entry.path.partition("/.git/")
        # Even `git status` writes the index.
        if is_in_git and inner != "index":
            by_repository[repository].append(change.entry.path)
    for repository, paths in by_repository.items():
        yield Part("git state", repository or "/", (*paths, f"{repository}/.git/index"))


def _packages(changes: Sequence[Change]) -> Iterator[Part]:
    for change in changes:
        if change.kind == "added" and (record := _PACKAGE_RECORD.search(change.entry.path)):
            yield Part("package", next(filter(None, record.groups())), (change.entry.path,))
