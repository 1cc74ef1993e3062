"""What git knows about tasks."""

import subprocess
from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from pathlib import Path

from benchvet.errors import UsageError


def git(folder: Path, *words: str) -> str:
    """A task's repository is untrusted, so nothing that its settings name is run."""
    safe = ["-c", "core.fsmonitor=false", "-c", "log.showSignature=false", "-c", "core.quotePath=false"]
    try:
        done = subprocess.run(["git", *safe, "-C", folder, *words], capture_output=True, check=False)
    except OSError:
        raise UsageError("git is not installed") from None
    if done.returncode:
        raise UsageError(f"git {words[0]} failed in {folder}: {done.stderr.decode(errors='replace').strip()[-300:]}")
    return done.stdout.decode(errors="surrogateescape")


def _by_parent(tasks: Iterable[Path]) -> dict[Path, set[str]]:
    names = defaultdict(set)
    for task in tasks:
        names[task.parent].add(task.name)
    return names


def first_commits(tasks: Iterable[Path]) -> dict[Path, date]:
    """A shallow clone gives none: its first commit is not the task's."""
    found: dict[Path, date] = {}
    for parent, names in _by_parent(task for task in tasks if task.is_absolute()).items():
        try:
            if git(parent, "rev-parse", "--is-shallow-repository").strip() == "true":
                continue
            log = git(parent, "log", "--relative", "--name-only", "--no-renames", "--format=%x00%as", "--", ".")
        except UsageError:
            continue
        for day, *paths in map(str.splitlines, log.split("\0")[1:]):
            for name in names.intersection(path.partition("/")[0] for path in paths):
                found[parent / name] = min(date.fromisoformat(day), found.get(parent / name, date.max))
    return found


def changed_since(tasks: Iterable[Path], ref: str) -> set[Path]:
    """Those that differ from where this branch left `ref`, uncommitted and new files included."""
    changed = set()
    for parent, names in _by_parent(tasks).items():
        base = git(parent, "merge-base", "--end-of-options", ref, "HEAD").strip()
        paths = git(parent, "diff", "-z", "--relative", "--name-only", "--no-renames", base, "--", ".")
        paths += git(parent, "ls-files", "-z", "--others", "--exclude-standard")
        changed |= {parent / name for name in names.intersection(path.partition("/")[0] for path in paths.split("\0"))}
    return changed
