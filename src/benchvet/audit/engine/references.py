"""A task's reference: its own solution, or the end state of a trial that passed."""

import re
import shlex
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from benchvet.agents.protocol import Stage
from benchvet.agents.scripted import oracle
from benchvet.audit.engine import scripts
from benchvet.sandbox.protocol import Change, Entry, Exit
from benchvet.sandbox.transfer import program_entries
from benchvet.tasks.model import SOLUTION_SCRIPT, Folder, Task
from benchvet.tasks.variables import expand
from benchvet.trials.end_state import replay


class Reference(Protocol):
    @property
    def source(self) -> str:
        """Its program's text. Empty if it only replays files, and so can't react to another input or host."""

    async def __call__(self, stage: Stage) -> Exit: ...

    def as_shell(self, *, with_bash: bool = False) -> str:
        """Commands that do the same with no help from the runner."""


@dataclass(frozen=True)
class OwnSolution:
    task: Task
    folder: Folder
    as_root: bool

    @property
    def source(self) -> str:
        return self.folder.text

    async def __call__(self, stage: Stage) -> Exit:
        return await oracle(stage)

    def as_shell(self, rewrite: tuple[re.Pattern[bytes], bytes] | None = None, *, with_bash: bool = False) -> str:
        """`rewrite` is a substitution to make in the solution's files."""
        targets = self.folder.targets if self.as_root else ("/tmp/solution",)
        own_folder = re.compile(rf"(?<![\w./}}-])(?:{'|'.join(self.folder.targets)})(?![\w.-])".encode())

        def moved(entry: Entry) -> Entry:
            content = entry.content.read_bytes() if isinstance(entry.content, Path) else entry.content
            if b"\0" not in content:
                content = content if self.as_root else own_folder.sub(targets[0].encode(), content)
                content = rewrite[0].sub(rewrite[1], content) if rewrite else content
            return replace(entry, content=content)

        entries = program_entries(self.folder.source, targets[0], SOLUTION_SCRIPT)
        # The host's variables are not written into a stored script.
        env = {k: v for k, v in self.task.config.solution.env.items() if not re.fullmatch(r"\$\{\w+\}", v)}
        words = ["env", *(f"{name}={value}" for name, value in expand(env, ()).items())]
        is_for_sh = self.folder.texts.get(SOLUTION_SCRIPT, "").startswith("#!/bin/sh")
        if self.task.layout == "benchflow" or (with_bash and is_for_sh):
            words.append("bash")
        words.append(f"{targets[0]}/{SOLUTION_SCRIPT}")
        links = [f"ln -sfn {targets[0]} {other}" for other in targets[1:]]
        steps = [*map(scripts.write_entry, map(moved, entries)), *links, f"reference {shlex.join(words)}"]
        return "\n".join(["# The task's own solution.", *steps, ""])


@dataclass(frozen=True)
class EndState:
    changes: list[Change]
    source: str = ""

    async def __call__(self, stage: Stage) -> Exit:
        await replay(stage.sandbox, self.changes)
        return Exit(0)

    def as_shell(self, *, with_bash: bool = False) -> str:
        steps = [
            scripts.apply_edits({change.entry.path: None})
            if change.kind == "deleted"
            else scripts.write_entry(change.entry)
            for change in self.changes
        ]
        return "\n".join(["# What the passing trial left.", *steps, ""])
