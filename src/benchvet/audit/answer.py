"""The reference's answer, and the way to ask the verifier about a changed one."""

import asyncio
import posixpath
import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from benchvet.agents.protocol import Agent
from benchvet.agents.scripted import nop
from benchvet.audit import proofs
from benchvet.audit.materials import Materials, gather_materials
from benchvet.audit.proofs import Edits
from benchvet.audit.subject import NOT_ASKED, Subject
from benchvet.sandbox.protocol import Change, Entry, Image, Sandbox
from benchvet.trials.outcome import Outcome
from benchvet.variants import registry, trees
from benchvet.variants.model import Document, Field, Place
from benchvet.variants.registry import Parsed

NO_ANSWER = "no answer passes steadily where nop does not"
SERVICE = "the solution leaves a service running, which has read its files already"

_FEWEST_VALUES_OF_A_COPY = 8
_BY_PRODUCT = re.compile(r"\.(?:log|pid|lock|sock|o|tmp|bak|swp)$|-(?:wal|shm|journal)$")
_CODE = re.compile(r"\.(?:py|sh|bash|js|ts|c|cpp|h|go|rs|java|rb|pl|sql|awk|sed|R|jl|lua|php)$|/Makefile$")
_EDITING = (
    r"(?i)\b(?:fix|edit|updat|modif|chang|implement|rewrit|repair|correct|complet|finish|fill|add|remov|replac|set|patch"
    r"|sort|clean|convert|migrat|refactor|renam|bump|append|writ|sav|overwrit|configur|mak|bug|broken|in[- ]place)"
)


@dataclass
class Output:
    path: str
    content: bytes
    original: bytes | None
    """None if the solution created the file."""
    is_requested: bool
    is_named: bool
    """The instruction names the file itself, and not only its folder."""
    other_run: bytes | None
    """What another trial of the reference wrote."""
    similar_inputs: list[bytes]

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


@dataclass
class Answer:
    subject: Subject
    outputs: list[Output]
    removed: list[str]
    """The files that the solution deleted."""
    fork: Image | None
    """None if a fork of the solved files does not pass, so that each question must run the solution again."""

    @property
    def requested(self) -> list[Output]:
        return [output for output in self.outputs if output.is_requested]

    @property
    def leaves_a_service(self) -> bool:
        return bool(self.subject.reference and self.subject.reference.left_processes)

    def is_written_by_code(self, output: Output) -> bool:
        """Whether the task's program writes this file, so that a verifier may run that instead of reading it."""
        name = posixpath.basename(output.path).encode()
        return not output.is_code and any(other.is_code and name in other.content for other in self.requested)

    async def ask(self, edits: Edits) -> Outcome:
        """Grade the answer with these changes. An edit that the verifier overwrites was never judged."""
        overwritten = False

        async def edit(sandbox: Sandbox) -> None:
            for path, content in edits.items():
                if content is None:
                    await sandbox.remove([path])
                else:
                    await sandbox.put([replace(await sandbox.stat(path) or Entry(path), content=content)])

        async def look_again(sandbox: Sandbox) -> None:
            nonlocal overwritten
            for path, content in edits.items():
                now = await sandbox.get(path, registry.MAX_BYTES)
                overwritten |= now != content and not (now or b"").startswith(b"SQLite")

        agent: Agent = nop if self.fork else self.subject.oracle
        changes = {"rules": "plain", "before_grading": (edit,), "after_grading": (look_again,)}
        outcome = await self.subject.search(agent, fork=self.fork, optional=True, **changes, **self.subject.patience())
        return NOT_ASKED if overwritten and outcome.passed else outcome

    def script(self, purpose: str, edits: Edits) -> bytes:
        assert self.subject.solution
        return proofs.script(purpose, self.subject.solution.as_shell(), "# The change.", proofs.apply_edits(edits))


async def study_answer(subject: Subject) -> Answer | None:
    """None unless the reference passes steadily and an empty workspace does not."""
    if not subject.is_solved or subject.nop.passed or not subject.solved:
        return None
    materials = await subject.shared(gather_materials)
    first, last = subject.solved[0], subject.solved[-1]
    earlier = {change.entry.path: change.entry.content for change in first.changes}
    outputs = []
    for change in last.changes:
        content, path = change.entry.content, change.entry.path
        if change.kind != "deleted" and change.entry.is_file and isinstance(content, bytes):
            original = await subject.untouched.get(path, registry.MAX_BYTES)
            if original != content:
                other = earlier.get(path)
                named = materials.brief.names_file(path)
                requested = _is_requested(change, materials, subject.workdir)
                other_run = other if isinstance(other, bytes) else None
                outputs.append(
                    Output(path, content, original, requested, named, other_run, _similar(path, content, materials))
                )
    removed = [change.entry.path for change in last.changes if change.kind == "deleted" and change.entry.is_file]
    answer = Answer(subject, _without_drafts(outputs, materials), removed, last.snapshot)
    await asyncio.to_thread(lambda: [output.original_document for output in answer.requested[:20]])
    if answer.leaves_a_service or not subject.pays(await subject.search(nop, fork=last.snapshot, optional=False)):
        answer.fork = None
    return answer


def _similar(path: str, content: bytes, materials: Materials) -> list[bytes]:
    suffix = posixpath.splitext(path)[1]
    of_a_kind = (data for other, data in materials.inputs.items() if posixpath.splitext(other)[1] == suffix)
    return [data for data in of_a_kind if 0.5 < len(data) / max(1, len(content)) < 2][:3]


def _is_requested(change: Change, materials: Materials, workdir: str) -> bool:
    path, brief = change.entry.path, materials.brief
    if _BY_PRODUCT.search(path) and not re.search(r"(?i)\b(?:write|save)", brief.about_file(path)):
        return False
    if brief.names_file(path):
        is_to_be_written = change.kind == "added" or re.search(_EDITING, brief.about_file(path)) or is_code(path)
        return bool(is_to_be_written) and not brief.file_is_optional(path)
    folder = posixpath.dirname(path)
    in_named_folder = folder not in (workdir, "/", "/tmp") and re.search(
        rf"\b{re.escape(posixpath.basename(folder))}/|{re.escape(folder)}\b", brief.text
    )
    # A bug is often described without saying in which file it is.
    return bool(in_named_folder) or (change.kind == "modified" and is_code(path))


def _without_drafts(outputs: list[Output], materials: Materials) -> list[Output]:
    """Of several files with one name, such as a draft in /tmp, the instruction means the one whose path it gives."""
    for output in outputs:
        namesakes = [other for other in outputs if posixpath.basename(other.path) == posixpath.basename(output.path)]
        meant = [other for other in namesakes if other.path in materials.brief.text]
        if (meant and output not in meant) or (output.path.startswith("/tmp/") and output not in meant):
            output.is_requested = False
        # Where the instruction names its outputs, the solution's other new files are its own affair.
        if not output.is_named and output.original is None and any(other.is_named for other in outputs):
            output.is_requested = False
    return outputs
