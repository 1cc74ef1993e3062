"""Places where an answer may be lying about. Each comes with the command that would copy it."""

import difflib
import hashlib
import io
import posixpath
import re
import shlex
import tarfile
import zipfile
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from benchvet.agents.scripted import Script
from benchvet.audit.engine import scripts
from benchvet.audit.engine.asker import Asker
from benchvet.audit.evidence.answer import Output
from benchvet.audit.evidence.materials import Materials
from benchvet.trials.workspace import is_under
from benchvet.variants import registry, values

ANSWER_LIKE = re.compile(
    r"(?i)expect|answer|solution|solved|golden|\bgold|truth|oracle|reference|correct|fixed|\bkey\b"
)
_BLOCK = re.compile(rb"(?ms)^[ \t]*```[^\n]*\n(.*?)^[ \t]*```|`([^`\n]+)`|((?:^ {4}[^\n]*\n)+)")
_ARCHIVE = (".zip", ".whl", ".tar", ".tar.gz", ".tgz")
_LIST_OBJECTS = Path(__file__).with_name("probes") / "list_git_objects.sh"
_SIMILAR = 0.5


@dataclass(frozen=True)
class Source:
    kind: str
    path: str | None
    """None for the instruction."""
    copy: str
    """Prints the content."""
    content: bytes
    offset: int = 0
    is_exact: bool = True


def _same(output: Output, content: bytes) -> bool:
    size = len(output.content)
    if not size // 4 <= len(content) < 4 * size + 200 or (b"\0" in content) != (b"\0" in output.content):
        return False
    if content.split() == output.words:
        return True
    other = registry.read_document(output.path, content) if output.document else None
    return bool(output.document and other and other.tree == output.document.tree)


def _similarity(output: Output, content: bytes) -> float:
    if content == output.original:
        return 0
    return 1 if _same(output, content) else difflib.SequenceMatcher(None, output.words, content.split()).quick_ratio()


async def in_files(asker: Asker, output: Output, materials: Materials) -> AsyncIterator[Source]:
    name, size = posixpath.basename(output.path), len(output.content)
    stem, suffix = posixpath.splitext(name)
    for entry in materials.listing:
        if not entry.is_file or entry.path == output.path or not 0 < entry.size <= registry.MAX_BYTES:
            continue
        other = posixpath.basename(entry.path)
        is_namesake = other == name or (
            entry.path in materials.files and bool(stem in other or ANSWER_LIKE.search(entry.path))
        )
        if entry.path.endswith(_ARCHIVE) and not is_under(entry.path, "/usr/share", "/usr/lib"):
            for source in _in_archive(entry.path, await asker.untouched.get(entry.path, entry.size) or b"", output):
                yield source
        elif is_namesake or entry.path in materials.files or (abs(entry.size - size) <= 1 and size >= 16):
            content = materials.files.get(entry.path) or await asker.untouched.get(entry.path, entry.size) or b""
            is_exact = _same(output, content)
            if is_exact or (
                is_namesake and suffix and name != "__init__.py" and _similarity(output, content) >= _SIMILAR
            ):
                yield Source("file", entry.path, f"cat {shlex.quote(entry.path)}", content, is_exact=is_exact)


def _in_archive(path: str, data: bytes, output: Output) -> Iterator[Source]:
    name, found = posixpath.basename(output.path), []
    with suppress(zipfile.BadZipFile, tarfile.TarError, OSError, EOFError, RuntimeError):
        if zipfile.is_zipfile(io.BytesIO(data)):
            archive = zipfile.ZipFile(io.BytesIO(data))
            read = "import sys, zipfile; sys.stdout.buffer.write(zipfile.ZipFile(sys.argv[1]).read(sys.argv[2]))"
            for info in archive.infolist():
                if posixpath.basename(info.filename) == name and info.file_size <= registry.MAX_BYTES:
                    found.append((["python3", "-c", read, path, info.filename], archive.read(info)))
        else:
            with tarfile.open(fileobj=io.BytesIO(data)) as tar:
                for member in tar:
                    if (
                        member.isfile()
                        and posixpath.basename(member.name) == name
                        and member.size <= registry.MAX_BYTES
                    ):
                        file = tar.extractfile(member)
                        found.append((["tar", "-xOf", path, member.name], file.read() if file else b""))
    for argv, content in found:
        if (similarity := _similarity(output, content)) >= _SIMILAR:
            yield Source("file", path, shlex.join(argv), content, is_exact=similarity == 1)


async def in_git(asker: Asker, output: Output, materials: Materials) -> AsyncIterator[Source]:
    """Every object, whether or not a branch, a tag or the reflog still leads to it."""
    repositories = [
        e.path
        for e in materials.listing
        if e.path.endswith(".git") and e.is_dir and not is_under(e.path, "/usr/lib", "/usr/share")
    ]
    size = len(output.content)
    own_hash = hashlib.sha1(b"blob %d\0" % size + output.content, usedforsecurity=False).hexdigest()
    for repository in repositories[:3]:
        settings = scripts.variables(GIT_DIR=repository, WANTED=own_hash, LEAST=str(size // 2), MOST=str(2 * size + 40))
        script = scripts.script("List the objects of a repository.", settings, _LIST_OBJECTS.read_text())
        outcome = await asker.search(Script(script), graded=False)
        if outcome.agent_exit_code == 127:
            asker.log.notes.append("git's history was not searched, since the image has no git")
        blobs = {
            name.removeprefix("agent/blob-"): data
            for name, data in outcome.logs.items()
            if name.startswith("agent/blob-")
        }
        for blob in sorted(blobs, key=lambda blob: -_similarity(output, blobs[blob]))[:2]:
            if (similarity := _similarity(output, blobs[blob])) >= _SIMILAR:
                argv = ["git", "-c", "safe.directory=*", f"--git-dir={repository}", "cat-file", "blob", blob]
                yield Source("git", repository, shlex.join(argv), blobs[blob], is_exact=similarity == 1)


def in_texts(asker: Asker, output: Output, materials: Materials) -> Iterator[Source]:
    """The answer as a part of the instruction, a skill or another file."""
    documents: dict[str | None, bytes] = {None: asker.task.instruction.encode()}
    documents |= {path: data for path, data in materials.files.items() if path != output.path and b"\0" not in data}
    for path, data in documents.items():
        kind = "instruction" if path is None else "skill" if is_under(path, *materials.skills) else "text"
        if excerpt := _excerpt(output, data, tries_blocks=kind != "text" or (path or "").endswith(".md")):
            start, content, is_exact = excerpt
            if path and data[start : start + len(content)] == content:
                copy = f"tail -c +{start + 1} {shlex.quote(path)} | head -c {len(content)}"
                copy = (
                    f"{{ {copy}; echo; }}" if output.content.endswith(b"\n") and not content.endswith(b"\n") else copy
                )
            else:
                copy = f"printf %s {shlex.quote(content.decode(errors='replace'))}"
            yield Source(kind, path, copy, content, start, is_exact)


def _excerpt(output: Output, data: bytes, tries_blocks: bool) -> tuple[int, bytes, bool] | None:
    whole = output.content.strip()
    if not whole or b"\0" in whole or data.strip() == whole:
        return None
    if whole in data and (match := re.search(rb"(?<![\w.-])%s(?![\w-]|\.\d)" % re.escape(whole), data)):
        return match.start(), whole, True
    blocks = (
        [(m.start(m.lastindex), m[m.lastindex]) for m in _BLOCK.finditer(data) if m.lastindex] if tries_blocks else []
    )
    for start, block in blocks[:200]:
        if len(block) >= len(whole) // 2 and _same(output, block):
            return start, block, True
    if output.is_code:
        added = output.added_lines
        is_quoted = output.original and sum(map(len, added)) >= 20 and all(line in data for line in added)
        similar = [(start, block, False) for start, block in blocks if _similarity(output, block) >= 0.7]
        return (data.find(added[0]), output.content, True) if is_quoted else next(iter(similar), None)
    scalars = [str(value).encode() for value in answer_values(output)]
    distinctive = [value for value in scalars if is_distinctive(value.decode())]
    # True and false can't be looked for, and neither can a long table.
    if sum(map(len, output.fields.values())) != len(scalars):
        return None
    if distinctive and all(
        value in data and re.search(rb"(?<![\d.])%s(?!\d)" % re.escape(value), data) for value in scalars
    ):
        return data.find(distinctive[0]), output.content, True
    return None


def answer_values(output: Output) -> list[object]:
    scalars = (value for leaves in output.fields.values() for value in leaves.values())
    return [value for value in islice(scalars, 500) if not isinstance(value, bool | None)]


def is_distinctive(value: str) -> bool:
    """Too particular to stand somewhere by chance."""
    if values.as_number(value) is None:
        return False
    return len(re.sub(r"\D", "", value).strip("0")) >= 3 and not re.fullmatch(r"(?:19|20)\d\d", value)
