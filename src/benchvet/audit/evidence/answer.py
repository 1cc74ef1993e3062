"""The reference's answer, and the way to ask the verifier about a changed one."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from benchvet.agents.scripted import Script, nop
from benchvet.audit.engine import scripts
from benchvet.audit.engine.asker import NOT_ASKED, Asker
from benchvet.audit.engine.scripts import Edits
from benchvet.audit.evidence.materials import Materials
from benchvet.audit.evidence.trace import Trace
from benchvet.audit.evidence.work import Work, WrittenFile
from benchvet.audit.spec import cues
from benchvet.audit.spec.corrections import meant
from benchvet.audit.spec.reading import Passage, Spec
from benchvet.sandbox.protocol import Entry, Image, Sandbox
from benchvet.trials.outcome import Outcome
from benchvet.variants import registry, trees
from benchvet.variants.model import Document, Field, Place
from benchvet.variants.registry import Parsed

OVERWRITTEN = Outcome("errored")
"""The outcome of an edit that the verifier wrote over, and so never judged."""
TOO_LATE = Outcome("errored")
"""The outcome of an edit that a service or a build had no chance to read."""

_FEWEST_VALUES_OF_A_COPY = 8
_CODE = re.compile(r"\.(?:py|sh|bash|js|ts|c|cc|cpp|h|hpp|go|rs|java|rb|pl|sql|awk|sed|R|jl|lua|php)$|/Makefile$")
_BUILT = (b"\x7fELF", b"\xca\xfe\xba\xbe", b"\0asm", b"!<arch>")


@dataclass(frozen=True)
class Output:
    path: str
    content: bytes
    original: bytes | None
    """None if the solution created the file."""
    is_requested: bool
    is_named: bool
    """The instruction names the file itself, as one to be written."""
    other_run: bytes | None
    """What another trial of the reference wrote."""
    similar_inputs: list[bytes]
    passage: Passage
    is_held: bool = True
    """False if it is too large or one of too many. Its contents here are then no more than placeholders."""

    @cached_property
    def parsed(self) -> Parsed | None:
        return registry.parse(self.path, self.content)

    @cached_property
    def fields(self) -> dict[Field, dict[Place, Any]]:
        return trees.fields(self.document.tree) if self.document else {}

    @cached_property
    def original_document(self) -> Document | None:
        """The file as it was, or the input of which it is a slightly changed copy."""
        if self.original is not None:
            return registry.read_document(self.path, self.original)
        own = {item for leaves in self.fields.values() for item in map(repr, leaves.items())}
        for data in self.similar_inputs if len(own) >= _FEWEST_VALUES_OF_A_COPY else ():
            if document := registry.read_document(self.path, data):
                theirs = {item for leaves in trees.fields(document.tree).values() for item in map(repr, leaves.items())}
                if len(own & theirs) >= 0.7 * max(len(own), len(theirs)):
                    return document
        return None

    @cached_property
    def words(self) -> list[bytes]:
        return self.content.split()

    @cached_property
    def added_lines(self) -> list[bytes]:
        before = set(map(bytes.strip, (self.original or b"").splitlines()))
        return [line for line in map(bytes.strip, self.content.splitlines()) if line and line not in before]

    @property
    def is_edit(self) -> bool:
        return self.original is not None or self.original_document is not None

    @property
    def document(self) -> Document | None:
        return self.parsed.document if self.parsed else None

    @property
    def format(self) -> str | None:
        return self.parsed.name if self.parsed else None

    @property
    def is_code(self) -> bool:
        return is_code(self.path) or self.content.startswith(b"#!")


def is_code(path: str) -> bool:
    return bool(_CODE.search(path))


@dataclass(frozen=True)
class Answer:
    outputs: list[Output]
    work: Work
    trace: Trace
    unheld: list[Output]
    """The requested outputs that are not among `outputs`, since we don't hold them."""
    fork: Image | None
    """None if a fork of the solved files does not pass, so that each question must run the solution again."""

    @property
    def requested(self) -> list[Output]:
        return [output for output in self.outputs if output.is_requested]

    @property
    def leaves_a_service(self) -> bool:
        return bool(self.work.of_kind("service"))

    @cached_property
    def built(self) -> list[str]:
        """The programs that the solution compiled, and that grading runs."""
        return [
            path
            for path, file in self.work.files.items()
            if self.trace.may_have_read(path)
            if (file.content or b"").startswith(_BUILT) or path.endswith(".jar") or file.is_large_program
        ]

    def is_used_early(self, output: Output) -> bool:
        """Whether a service or a build reads it while the solution runs, so that a later change has no effect."""
        return self.leaves_a_service or (output.is_code and bool(self.built))

    def is_written_by_code(self, output: Output) -> bool:
        """Whether the task's program writes this file, so that a verifier may run that instead of reading it."""
        name = posixpath.basename(output.path).encode()
        return not output.is_code and any(other.is_code and name in other.content for other in self.requested)

    async def ask(self, asker: Asker, edits: Edits) -> Outcome:
        """Grade the answer with these changes made after the solution has ended."""
        is_overwritten = False

        async def edit(sandbox: Sandbox) -> None:
            for path, content in edits.items():
                if content is None:
                    await sandbox.remove([path])
                else:
                    await sandbox.put([replace(await sandbox.stat(path) or Entry(path), content=content)])

        async def look_again(sandbox: Sandbox) -> None:
            nonlocal is_overwritten
            for path, content in edits.items():
                now = await sandbox.get(path, registry.MAX_BYTES)
                is_overwritten |= now != content and not (now or b"").startswith(b"SQLite")

        changes = {"rules": "plain", "before_grading": (edit,), "after_grading": (look_again,), **asker.patience()}
        outcome = await asker.search(nop if self.fork else asker.oracle, fork=self.fork, optional=True, **changes)
        return OVERWRITTEN if is_overwritten and outcome.passed else outcome

    def script(self, asker: Asker, purpose: str, edits: Edits) -> bytes:
        assert asker.solution
        return scripts.script(purpose, asker.solution.as_shell(), "# The change.", scripts.apply_edits(edits))

    async def ask_instead(self, asker: Asker, output: Output, content: bytes | None) -> Outcome:
        """Grade the state that an agent would have left, had it written this for the output."""
        if not self.is_used_early(output):
            return await self.ask(asker, {output.path: content})
        script = self.script_instead(asker, "The solution with one file written otherwise.", output, content)
        outcome = await asker.search(Script(script), fork=None, optional=True, rules="plain", **asker.patience())
        was_in_time = outcome is NOT_ASKED or scripts.SWAPPED_IN_TIME in outcome.logs
        return outcome if was_in_time or not outcome.passed else TOO_LATE

    def script_instead(self, asker: Asker, purpose: str, output: Output, content: bytes | None) -> bytes:
        assert asker.solution
        if not self.is_used_early(output):
            return self.script(asker, purpose, {output.path: content})
        solve = asker.solution.as_shell(with_bash=True)
        return scripts.script(purpose, scripts.swapping(solve, output.path, output.content, content, self.built))


def choose_outputs(
    work: Work, other_run: Work, trace: Trace, spec: Spec, materials: Materials, workdir: str
) -> list[Output]:
    """Every file that the reference wrote, with whether the task asks for it."""
    named = [path for path in work.files if spec.names_file(path)]
    other_contents, outputs = other_run.contents, []
    for path, file in work.files.items():
        if file.content is None and path not in named and not trace.has_read(path):
            continue
        passage, content = spec.about(path, named), b"\0" if file.content is None else file.content
        is_requested = _asks_for(file, passage, trace, work, named, workdir)
        outputs.append(
            Output(
                path,
                content,
                file.original,
                is_requested,
                is_named=path in named and not _is_a_draft(path, spec, work.files) and not _is_an_input(file, passage),
                other_run=other_contents.get(path),
                similar_inputs=_similar(path, content, materials) if is_requested else [],
                passage=passage,
                is_held=file.content is not None,
            )
        )
    # Parsing may take seconds, and this runs in a thread.
    for output in [output for output in outputs if output.is_requested][:20]:
        _ = output.original_document
    return outputs


def _asks_for(file: WrittenFile, passage: Passage, trace: Trace, work: Work, named: list[str], workdir: str) -> bool:
    """By the author's word, else by what grading read and what the instruction names."""
    path, spec = file.path, passage.spec
    if spec.corrections.outputs is not None:
        return bool(meant(spec.corrections.outputs, path))
    if path in named and not _is_a_draft(path, spec, work.files) and not _is_an_input(file, passage):
        is_to_be_written = trace.has_read(path) or is_code(path) or passage.says_directly(cues.WRITING)
        return not passage.is_optional() and bool(is_to_be_written or any(each.introduction for each in passage.naming))
    # A bug is often described without saying in which file it is.
    if trace.has_read(path) or (file.original is not None and is_code(path)):
        return True
    folder = posixpath.dirname(path)
    named_folder = rf"\b{re.escape(posixpath.basename(folder))}/|{re.escape(folder)}\b"
    # Where the instruction names its outputs, the solution's other files are its own affair.
    return folder not in (workdir, "/", "/tmp") and not named and bool(re.search(named_folder, spec.text))


def _is_an_input(file: WrittenFile, passage: Passage) -> bool:
    """A solution may change a file that it was only told to read, as opening a database does."""
    if file.original is None or is_code(file.path) or passage.spec.corrections.outputs is not None:
        return False
    return not any(cues.EDITING.is_in(f"{each.wording} {each.introduction}") for each in passage.naming)


def _is_a_draft(path: str, spec: Spec, written: Mapping[str, WrittenFile]) -> bool:
    """Of several files with one name, the instruction means the one whose path it gives."""
    namesakes = (other for other in written if posixpath.basename(other) == posixpath.basename(path))
    return path not in spec.text and (path.startswith("/tmp/") or any(other in spec.text for other in namesakes))


def _similar(path: str, content: bytes, materials: Materials) -> list[bytes]:
    suffix = posixpath.splitext(path)[1]
    of_a_kind = (data for other, data in materials.inputs.items() if posixpath.splitext(other)[1] == suffix)
    return [data for data in of_a_kind if 0.5 < len(data) / max(1, len(content)) < 2][:3]
