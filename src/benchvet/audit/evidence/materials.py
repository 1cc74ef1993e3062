"""What an agent is given: the instruction, and the files that it can find."""

import io
import posixpath
import re
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from benchvet.audit.engine.asker import Asker
from benchvet.audit.spec.names import file_name, named_paths
from benchvet.sandbox.protocol import Entry
from benchvet.tasks.files import texts
from benchvet.trials.skills import skill_copies
from benchvet.trials.workspace import is_clutter, is_under
from benchvet.variants.formats.common import open_zip
from benchvet.variants.registry import MAX_BYTES

_MOST_FILES, _MOST_BYTES = 2000, 32 << 20
_DOCUMENT = re.compile(r"(?i)\.(?:md|rst)$|readme|spec|schema|rules|format|requirement|contract|policy|guide")
_TRANSPARENT = (b"PK", b"SQLite format 3")


@dataclass(frozen=True)
class Materials:
    listing: list[Entry]
    """All that is in the image."""
    files: dict[str, bytes]
    """The task's own files in it, with one copy of each skill."""
    skills: list[str]
    own_paths: list[str]
    """Of those files, and of the ones that are too large or too many to hold."""
    instruction: str
    shipped_text: str

    @cached_property
    def inputs(self) -> dict[str, bytes]:
        return {path: data for path, data in self.files.items() if not is_under(path, *self.skills)}

    @cached_property
    def documents(self) -> dict[str, str]:
        """Those that the instruction sends the agent to."""
        return {
            path: as_text(data)
            for path, data in self.files.items()
            if _DOCUMENT.search(posixpath.basename(path)) and len(data) < 100_000
            if file_name(path).search(self.instruction)
        }

    @cached_property
    def input_text(self) -> str:
        return "\n".join(map(as_text, self.inputs.values()))

    @cached_property
    def visible_text(self) -> str:
        """In lower case. It errs on the side of holding too much."""
        skills = (as_text(data) for path, data in self.files.items() if path not in self.inputs)
        return "\n".join([self.instruction, *self.files, self.input_text, *skills, self.shipped_text]).lower()

    @cached_property
    def is_transparent(self) -> bool:
        """Whether `visible_text` holds all that the agent can read: no PDF, picture or packed file."""
        opaque = (
            b"\0" in data or data.startswith(b"%PDF")
            for data in self.inputs.values()
            if not data.startswith(_TRANSPARENT)
        )
        return len(self.files) == len(self.own_paths) and not any(opaque)


def as_text(data: bytes) -> str:
    with suppress(zipfile.BadZipFile, ValueError, RuntimeError, OSError, EOFError):
        if zipfile.is_zipfile(io.BytesIO(data)):
            with open_zip(data) as archive:
                data = b"\n".join(archive.read(name) for name in archive.namelist())
    return data.decode(errors="replace")


async def gather_materials(asker: Asker) -> Materials:
    task, listing = asker.task, await asker.untouched.walk("/")
    shipped = texts(task.environment_dir)
    skills = skill_copies(task, listing)
    first_copies = {posixpath.basename(folder): folder for folder in reversed(skills)}
    spare_copies = set(skills) - set(first_copies.values())
    # Among the system's files, the task's own are those that it names.
    named = named_paths(f"{task.instruction} {shipped.get('Dockerfile', '')}")
    own = [
        entry
        for entry in listing
        if entry.is_file and not is_clutter(entry.path, asker.workdir, *named)
        if not is_under(entry.path, *spare_copies)
    ]
    files: dict[str, bytes] = {}
    room = _MOST_BYTES
    for entry in sorted(own, key=lambda e: (posixpath.basename(e.path) not in task.instruction, e.path.count("/"))):
        if entry.size <= min(MAX_BYTES, room) and len(files) < _MOST_FILES:
            files[entry.path] = await asker.untouched.get(entry.path, MAX_BYTES) or b""
            room -= entry.size
    return Materials(
        listing, files, skills, [entry.path for entry in own], task.instruction, "\n".join(shipped.values())
    )
