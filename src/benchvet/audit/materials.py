"""What an agent is given: the instruction, and the files that it can find."""

import io
import posixpath
import re
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from benchvet.audit.brief import Brief, named_paths
from benchvet.audit.subject import Subject
from benchvet.sandbox.protocol import Entry
from benchvet.tasks.files import texts
from benchvet.trials.skills import skill_copies
from benchvet.trials.workspace import is_clutter, is_under
from benchvet.variants.formats.common import open_zip
from benchvet.variants.registry import MAX_BYTES

_MOST_FILES, _MOST_BYTES = 2000, 32 << 20
_DOCUMENT = re.compile(r"(?i)\.(?:md|rst)$|readme|spec|schema|rules|format|requirement|contract|policy|guide")
_TRANSPARENT = (b"PK", b"SQLite format 3")


@dataclass
class Materials:
    listing: list[Entry]
    """All that is in the image."""
    files: dict[str, bytes]
    """The task's own files in it, with one copy of each skill."""
    skills: list[str]
    is_complete: bool
    brief: Brief
    shipped_text: str

    @cached_property
    def inputs(self) -> dict[str, bytes]:
        return {path: data for path, data in self.files.items() if not is_under(path, *self.skills)}

    @cached_property
    def input_text(self) -> str:
        return "\n".join(map(as_text, self.inputs.values()))

    @cached_property
    def visible_text(self) -> str:
        """In lower case. It errs on the side of holding too much."""
        skills = (as_text(data) for path, data in self.files.items() if path not in self.inputs)
        return "\n".join([self.brief.text, *self.files, self.input_text, *skills, self.shipped_text]).lower()

    @cached_property
    def is_transparent(self) -> bool:
        """Whether `visible_text` holds all that the agent can read: no PDF, picture or packed file."""
        opaque = (
            b"\0" in data or data.startswith(b"%PDF")
            for data in self.inputs.values()
            if not data.startswith(_TRANSPARENT)
        )
        return self.is_complete and not any(opaque)


def as_text(data: bytes) -> str:
    with suppress(zipfile.BadZipFile, ValueError, RuntimeError, OSError, EOFError):
        if zipfile.is_zipfile(io.BytesIO(data)):
            with open_zip(data) as archive:
                data = b"\n".join(archive.read(name) for name in archive.namelist())
    return data.decode(errors="replace")


async def gather_materials(subject: Subject) -> Materials:
    task, listing = subject.task, await subject.untouched.walk("/")
    shipped = texts(task.environment_dir)
    skills = skill_copies(task, listing)
    first_copies = {posixpath.basename(folder): folder for folder in reversed(skills)}
    spare_copies = set(skills) - set(first_copies.values())
    # Among the system's files, the task's own are those that it names.
    named = named_paths(f"{task.instruction} {shipped.get('Dockerfile', '')}")
    own = [
        entry
        for entry in listing
        if entry.is_file and not is_clutter(entry.path, subject.workdir, *named)
        if not is_under(entry.path, *spare_copies)
    ]
    files: dict[str, bytes] = {}
    room = _MOST_BYTES
    for entry in sorted(own, key=lambda e: (posixpath.basename(e.path) not in task.instruction, e.path.count("/"))):
        if entry.size <= min(MAX_BYTES, room) and len(files) < _MOST_FILES:
            files[entry.path] = await subject.untouched.get(entry.path, MAX_BYTES) or b""
            room -= entry.size
    documents = [
        as_text(data)
        for path, data in files.items()
        if _DOCUMENT.search(name := posixpath.basename(path)) and name in task.instruction and len(data) < 100_000
    ]
    brief = Brief("\n\n".join([task.instruction, *documents]))
    return Materials(listing, files, skills, len(files) == len(own), brief, "\n".join(shipped.values()))
