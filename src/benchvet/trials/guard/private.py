"""The folders that only the verifier may see, and the ways into them."""

import posixpath
from collections.abc import Sequence

from benchvet.sandbox.protocol import Change, Entry, Place, Sandbox
from benchvet.sandbox.transfer import with_content
from benchvet.tasks.model import Task
from benchvet.trials.reward import VERIFIER_LOGS
from benchvet.trials.workspace import is_under

_MAX_BYTES = 4 << 20


def private_folders(task: Task) -> tuple[str, ...]:
    """A task whose services write among the verifier's logs needs them to stay shared."""
    if task.compose and task.compose.mounts.shares(VERIFIER_LOGS):
        return task.tests.targets
    return (*task.tests.targets, VERIFIER_LOGS)


async def requested_test_files(sandbox: Sandbox, changes: Sequence[Change], task: Task) -> list[Entry]:
    """What the agent wrote among the tests because the instruction told it to."""
    return [
        await with_content(sandbox, entry)
        for change in changes
        if change.kind != "deleted" and (entry := change.entry).is_file and is_under(entry.path, *task.tests.targets)
        if entry.path in task.instruction and entry.size <= _MAX_BYTES
    ]


async def remove_links_to_tests(view: Place, changes: Sequence[Change], task: Task) -> list[str]:
    links = []
    for change in changes:
        target = await view.stat(change.entry.path) if change.kind != "deleted" and change.entry.link else None
        if target and is_under(target.path, *private_folders(task)):
            links.append(change.entry.path)
    await view.remove(links)
    return links


def leads_to_tests(path: str, link: str, task: Task) -> bool:
    target = posixpath.normpath(posixpath.join(posixpath.dirname(path), link))
    return is_under(target if link else path, *private_folders(task))
