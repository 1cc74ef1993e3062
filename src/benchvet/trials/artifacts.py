"""What a task wants saved after the agent, and what crosses over to a separate verifier."""

import posixpath
from fnmatch import fnmatchcase

from benchvet.sandbox.protocol import Command, Entry, Image, Place, Sandbox
from benchvet.sandbox.transfer import copied
from benchvet.tasks.compose import MAIN
from benchvet.tasks.config import Artifact
from benchvet.tasks.model import Task
from benchvet.trials.end_state import agents_changes
from benchvet.trials.workspace import is_clutter, is_under, workdir_of

ARTIFACTS = "/logs/artifacts"
_MAX_BYTES = 1 << 30


async def place_of(sandbox: Sandbox, service: str) -> Place:
    return sandbox if service == MAIN else await sandbox.service(service)


async def run_collect_hooks(sandbox: Sandbox, task: Task, image: Image) -> list[str]:
    """Returns a note for each that failed."""
    notes = []
    for hook in task.config.verifier.collect:
        own = image.services.get(hook.service, image)
        folder = workdir_of(task, image) if hook.service == MAIN else own.workdir
        command = Command(hook.command, "/logs/collect.txt", hook.user or own.user, folder, timeout=hook.timeout_sec)
        if code := (await (await place_of(sandbox, hook.service)).exec(command)).code:
            notes.append(f"the collect hook `{hook.command}` ended with {code}")
    return notes


async def _taken(sandbox: Sandbox, artifact: Artifact, target: str) -> list[Entry]:
    entries = await copied(await place_of(sandbox, artifact.service), artifact.source, target, _MAX_BYTES)

    def is_excluded(entry: Entry) -> bool:
        path = f"{entry.path.removeprefix(target)}/"
        return any(fnmatchcase(path, f"*/{glob.removeprefix('./').rstrip('/')}/*") for glob in artifact.exclude)

    return [entry for entry in entries if not is_excluded(entry)]


async def stage_artifacts(sandbox: Sandbox, task: Task) -> list[str]:
    """Copy the declared ones among the logs. Returns a note for each that is missing."""
    notes = []
    for artifact in task.config.artifacts:
        if not is_under(artifact.source, ARTIFACTS) or artifact.service != MAIN:
            entries = await _taken(
                sandbox, artifact, posixpath.join(ARTIFACTS, artifact.destination or artifact.source.lstrip("/"))
            )
            await sandbox.put(entries)
            notes += [f"the artifact {artifact.source} is missing"] * (not entries)
    return notes


async def handed_over(sandbox: Sandbox, task: Task, image: Image) -> list[Entry]:
    """A Harbor task that asks for a separate verifier declares what it needs. Any other gets the agent's work."""
    entries = await copied(sandbox, ARTIFACTS, ARTIFACTS, _MAX_BYTES)
    for artifact in task.config.artifacts:
        entries += await _taken(sandbox, artifact, artifact.source.rstrip("/"))
    if task.hands_over_workspace:
        workdir = workdir_of(task, image)
        changed = [change.entry for change in await agents_changes(sandbox) if change.kind != "deleted"]
        others = [
            e.path
            for e in changed
            if e.is_file and not is_clutter(e.path) and (workdir == "/" or not is_under(e.path, workdir))
        ]
        for path in [*[workdir] * (workdir != "/"), *others]:
            entries += await copied(sandbox, path, path, _MAX_BYTES)
    return entries
