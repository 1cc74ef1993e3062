"""Tasks that ask nearly the same, or that share their tests or inputs."""

import hashlib
import os
import re
import stat
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Literal

from benchvet.errors import TaskError, UsageError
from benchvet.findings.model import Finding
from benchvet.parallel import spread
from benchvet.records import Record
from benchvet.tasks import files
from benchvet.tasks.loading import find_tasks, read_instruction

THRESHOLD = 0.5
_CLOSEST, _MOST_PAIRS, _MOST_WORK_FOR_CLOSEST = 10, 1_000_000, 3e8
_LEAST_BYTES, _LEAST_FOR_A_TEMPLATE = 32, 4
_SCAFFOLDING = re.compile(
    r"(?:^|/)(?:Dockerfile|docker-compose.*|requirements.*\.txt|\.\w+ignore|LICENSE.*)$|^skills/|\.pyc$"
)
FileKind = Literal["tests", "input"]
_FOLDERS: dict[str, FileKind] = {"tests": "tests", "verifier": "tests", "environment": "input"}


class SimilarPair(Record):
    a: str
    b: str
    similarity: float
    a_path: str
    b_path: str


class SharedFile(Record):
    kind: FileKind
    file: str
    tasks: list[str]


class Duplicates(Record):
    instructions: int
    compared_pairs: int
    threshold: float
    pairs: list[SimilarPair]
    """Those at or above the threshold, the most alike first."""
    closest: list[SimilarPair]
    identical_files: list[SharedFile]
    unreadable: dict[str, str]
    notes: list[str]


def _read(task: Path) -> tuple[str | None, str | None, list[tuple[FileKind, str, int]]]:
    """The instruction or else the fault, and the files that are worth comparing."""
    listed = []
    for folder, kind in _FOLDERS.items():
        with suppress(OSError):
            for name, status in () if os.path.islink(task / folder) else files.walk(task / folder):
                if stat.S_ISREG(status.st_mode) and status.st_size >= _LEAST_BYTES and not _SCAFFOLDING.search(name):
                    listed.append((kind, f"{folder}/{name}", status.st_size))
    # Beside other tests, test.sh only starts them.
    if any(kind == "tests" and not name.endswith("/test.sh") for kind, name, _ in listed):
        listed = [file for file in listed if not file[1].endswith("/test.sh")]
    try:
        return read_instruction(task), None, listed
    except (TaskError, OSError) as error:
        return None, str(error), listed


def find_duplicates(paths: Iterable[str | Path], threshold: float) -> Duplicates:
    if not 0 < threshold <= 1:
        raise UsageError("the threshold must be above 0 and at most 1")
    sets = {task: number for number, path in enumerate(paths) for task in find_tasks([path])}
    if not sets:
        raise UsageError("name a folder of tasks")
    return compare_tasks(sets, threshold)


def compare_tasks(sets: dict[Path, int], threshold: float) -> Duplicates:
    from benchvet.dupes.similarity import Corpus

    read = dict(zip(sets, spread(_read, list(sets)), strict=True))
    tasks = [task for task, (text, _, _) in read.items() if text is not None]
    if not tasks:
        raise UsageError(f"no instruction could be read: {next(iter(read.values()))[1]}")
    corpus, notes = Corpus.of([read[task][0] or "" for task in tasks], [sets[task] for task in tasks]), []
    if corpus.template_runs:
        notes.append(f"a template of {corpus.template_runs} five-word runs, which most tasks share, is left out")
    found, lower = list(islice(corpus.pairs(threshold), _MOST_PAIRS + 1)), threshold
    if len(found) > _MOST_PAIRS:
        raise UsageError(f"over {_MOST_PAIRS:,} pairs reach the threshold of {threshold:g}; raise it")
    closest = found
    while len(closest) < _CLOSEST and lower > 0.001 and corpus.work(lower / 2) < _MOST_WORK_FOR_CLOSEST:
        closest = list(corpus.pairs(lower := lower / 2))
    if len(closest) < _CLOSEST and lower > 0.001:
        notes.append(f"the closest pairs were searched only down to {lower:g}")

    def ranked(pairs: Iterable[tuple[int, int, float]], most: int | None = None) -> list[SimilarPair]:
        return [
            SimilarPair(a=tasks[a].name, b=tasks[b].name, similarity=share, a_path=str(tasks[a]), b_path=str(tasks[b]))
            for a, b, share in sorted(pairs, key=lambda pair: (-pair[2], pair[:2]))[:most]
        ]

    return Duplicates(
        instructions=len(tasks),
        compared_pairs=len(tasks) * (len(tasks) - 1) // 2,
        threshold=threshold,
        pairs=ranked(found),
        closest=ranked(closest, _CLOSEST),
        identical_files=list(_identical_files({task: listed for task, (_, _, listed) in read.items()}, notes)),
        unreadable={str(task): fault for task, (_, fault, _) in read.items() if fault},
        notes=notes,
    )


def _digest(path: str) -> bytes:
    with suppress(OSError), open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
    return os.fsencode(path)


def _identical_files(listed: dict[Path, list[tuple[FileKind, str, int]]], notes: list[str]) -> Iterator[SharedFile]:
    by_size, by_content = defaultdict(list), defaultdict[tuple[FileKind, bytes], dict[Path, str]](dict)
    for task, own in listed.items():
        for kind, name, size in own:
            by_size[kind, size].append((task, kind, name))
    alike = [file for group in by_size.values() if len(group) > 1 for file in group]
    for (task, kind, name), digest in zip(alike, spread(_digest, [f"{t}/{name}" for t, _, name in alike]), strict=True):
        by_content[kind, digest].setdefault(task, name)
    for (kind, _), holders in by_content.items():
        name = next(iter(holders.values()))
        if len(holders) >= _LEAST_FOR_A_TEMPLATE and 2 * len(holders) > len(listed):
            notes.append(f"{name}, which most tasks share, is left out")
        elif len(holders) > 1:
            yield SharedFile(kind=kind, file=name, tasks=[task.name for task in holders])


def duplicate_findings(tasks: Sequence[Path]) -> dict[Path, Finding]:
    try:
        found = compare_tasks(dict.fromkeys(tasks, 0), THRESHOLD) if len(tasks) > 1 else None
    except UsageError:
        return {}
    others, sharing = defaultdict(list), defaultdict(list)
    for pair in found.pairs if found else ():
        others[Path(pair.a_path)].append((Path(pair.b_path), pair.similarity))
        others[Path(pair.b_path)].append((Path(pair.a_path), pair.similarity))
    for shared in found.identical_files if found else ():
        for name in shared.tasks:
            sharing[name].append(shared)
    return {task: finding for task in tasks if (finding := _finding(task, others[task], sharing[task.name]))}


def _finding(task: Path, others: Sequence[tuple[Path, float]], shared: Sequence[SharedFile]) -> Finding | None:
    """Tasks often share one data file or one helper of their tests. Sharing both kinds is what tells."""
    tests, inputs = ({n for file in shared if file.kind == kind for n in file.tasks} for kind in ("tests", "input"))
    same = next(
        (other for other, share in others[:20] if share == 1 and files.digest(other) == files.digest(task)), None
    )
    if same:
        summary = f"The whole task is identical to {same.name}."
    elif others:
        summary = (
            f"It asks nearly the same as {', '.join(f'{other.name} ({share:.2f})' for other, share in others[:5])}."
        )
    elif twins := sorted((tests & inputs) - {task.name}):
        summary = f"A test file and an input file are identical to those of {', '.join(twins[:5])}."
    else:
        return None
    fix = "Keep one of them, or make them differ in what they need of an agent."
    return Finding(code="duplicate", evidence="proven" if same else "suspected", summary=summary, fix=fix)
