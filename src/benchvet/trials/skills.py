"""A task's skills: where an image holds copies, and whether an agent used them."""

import json
import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from benchvet.sandbox.protocol import Entry
from benchvet.sandbox.transfer import folder_entries
from benchvet.tasks.model import Task
from benchvet.trials.workspace import is_under

Arm = Literal["with", "without"]
_IN_A_HARNESS_FOLDER = re.compile(r"(?i)(.*/\.[\w-]+(?:/[\w-]+)?/skills?)/.*\bskill\.md")


def skill_names(task: Task) -> set[str]:
    return {folder.name for folder in task.skills_dir.iterdir() if folder.is_dir()} if task.skills_dir else set()


def staged(task: Task) -> Iterable[Entry]:
    return folder_entries(task.skills_dir, task.skills_target) if task.skills_dir else ()


def skill_copies(task: Task, listing: Iterable[Entry]) -> list[str]:
    """The folders that hold a skill: named as one of the task's, with a SKILL.md or inside a skills folder."""
    names, copies = skill_names(task), set()
    for entry in listing:
        parent, name = posixpath.split(entry.path)
        if name.lower() == "skill.md" and posixpath.basename(parent) in names:
            copies.add(parent)
        elif name in names and "skill" in posixpath.basename(parent):
            copies.add(entry.path)
    return sorted(copies)


def every_skill(task: Task, listing: Sequence[Entry]) -> list[str]:
    """Those copies, copies under another name, and whatever else an agent would load as a skill."""
    found = set(skill_copies(task, listing))
    manifests = task.skills_dir.rglob("[Ss][Kk][Ii][Ll][Ll].md") if task.skills_dir else ()
    sizes = {manifest.lstat().st_size for manifest in manifests}
    declared = [folder] if (folder := task.config.environment.skills_dir) else []
    for entry in listing:
        parent, name = posixpath.split(entry.path)
        if name.lower() != "skill.md":
            continue
        is_loaded = _IN_A_HARNESS_FOLDER.fullmatch(entry.path) and "-packages/" not in entry.path
        if is_loaded or is_under(entry.path, *declared):
            found.add(parent)
        elif entry.size in sizes:
            # Its folder may be the workspace itself.
            found.add(parent if "skill" in parent.lower() else entry.path)
    return sorted(found)


def skills_used(task: Task, tool_calls: Iterable[Mapping[str, Any]]) -> list[str]:
    """Those that the agent loaded with a skill tool, or whose files it named in a call."""
    calls = [
        json.dumps([call.get(key) for key in ("name", "title", "raw_input", "locations")])
        for call in tool_calls
        if call["status"] != "failed"
    ]
    return [
        name
        for name in sorted(skill_names(task))
        if any(re.search(rf'(?i)^\["\w*skill\w*".*\b{re.escape(name)}"|skills?/{re.escape(name)}/', c) for c in calls)
    ]
