"""Find the copies of a task's skills in its image."""

import posixpath
from collections.abc import Iterable

from benchvet.sandbox.protocol import Entry
from benchvet.tasks.model import Task


def skill_copies(task: Task, listing: Iterable[Entry]) -> list[str]:
    """The folders that hold a skill: named as one of the task's, with a SKILL.md or inside a skills folder."""
    names = {folder.name for folder in task.skills_dir.iterdir() if folder.is_dir()} if task.skills_dir else set()
    copies = set()
    for entry in listing:
        parent, name = posixpath.split(entry.path)
        if name.lower() == "skill.md" and posixpath.basename(parent) in names:
            copies.add(parent)
        elif name in names and "skill" in posixpath.basename(parent):
            copies.add(entry.path)
    return sorted(copies)
