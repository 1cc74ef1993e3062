"""Point a finding at the line of its task where an author would start."""

import posixpath
import re
from collections.abc import Iterator

from benchvet.findings.model import Finding, Location
from benchvet.tasks.model import SOLUTION_SCRIPT, TEST_SCRIPT, Task

_OF_THE_SOLUTION = ("oracle-fails", "needs-root", "needs-skills")
_CLUE = re.compile(r"\btest_\w+|[\w./-]+\.[a-z]\w{0,4}\b|(?<=[`'\"])[^`'\"\n]{3,60}(?=[`'\"])")
_DECIDING_LINE = re.compile(r"\bassert|\bpytest\b|reward\.(?:txt|json)")


def locate(task: Task, finding: Finding) -> Location:
    files = dict(_candidates(task, finding))
    clues = [
        re.compile(re.escape(posixpath.basename(clue.rstrip("/")) or clue)) for clue in _CLUE.findall(finding.summary)
    ]
    for pattern in [*clues[:20] * (finding.scope == "task"), _DECIDING_LINE]:
        for name, text in files.items():
            for number, line in enumerate(text.split("\n"), 1):
                if pattern.search(line) and not line.lstrip().startswith("#"):
                    return Location(file=name, line=number)
    return Location(file=next(iter(files), "task.md" if task.layout == "benchflow" else "task.toml"), line=1)


def _candidates(task: Task, finding: Finding) -> Iterator[tuple[str, str]]:
    if finding.code == "duplicate":
        yield "task.md" if task.layout == "benchflow" else "instruction.md", ""
        return
    if finding.code == "answer-leak" and task.dockerfile:
        yield "environment/Dockerfile", task.dockerfile.read_text(errors="replace")
        return
    folder = task.solution if finding.code in _OF_THE_SOLUTION and task.solution else task.tests
    is_about_running = finding.scope == "runner" or folder is task.solution
    scripts = [name for name in folder.texts if name.endswith((".py", ".sh", ".js", ".ts", ".bats"))]
    for name in sorted(scripts, key=lambda name: (name in (TEST_SCRIPT, SOLUTION_SCRIPT)) != is_about_running):
        yield f"{folder.source.relative_to(task.path)}/{name}", folder.texts[name]
