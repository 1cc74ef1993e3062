"""What a task wants saved after the agent, and what crosses over to a separate verifier."""

import posixpath
import stat
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from benchvet.errors import TaskError
from benchvet.sandbox import transfer
from benchvet.sandbox.protocol import Command, Entry, Image, Place, Sandbox, SandboxError
from benchvet.tasks.compose import MAIN
from benchvet.tasks.config import Artifact
from benchvet.tasks.model import Task
from benchvet.trials.end_state import agents_changes
from benchvet.trials.guard.private import leads_to_tests
from benchvet.trials.redaction import Secrets
from benchvet.trials.workspace import is_clutter, is_under, workdir_of

ARTIFACTS = "/logs/artifacts"
LOGGED = Artifact(source=ARTIFACTS, destination=".")
"""What is left among the logs is an artifact of every task."""
_MAX_BYTES, _MOST_FILES = 1 << 30, 100_000


def open_folder(path: str) -> Entry:
    return Entry(path, stat.S_IFDIR | 0o777)


async def place_of(sandbox: Sandbox, service: str) -> Place:
    return sandbox if service == MAIN else await sandbox.service(service)


async def run_collect_hooks(sandbox: Sandbox, task: Task, image: Image) -> list[str]:
    """Returns a note for each that failed."""
    notes = []
    for hook in task.config.verifier.collect:
        own = image.services.get(hook.service, image)
        folder = workdir_of(task, image) if hook.service == MAIN else own.workdir
        command = Command(hook.command, "/logs/collect.txt", hook.user or own.user, folder, timeout=hook.timeout_sec)
        try:
            if code := (await (await place_of(sandbox, hook.service)).exec(command)).code:
                notes.append(f"the collect hook `{hook.command}` ended with {code}")
        except (SandboxError, TaskError) as error:
            notes.append(f"the collect hook `{hook.command}` could not be run: {error}")
    return notes


async def _listed(place: Place, artifact: Artifact) -> list[tuple[Entry, str]]:
    """Each entry, and what its path adds to the artifact's own."""
    listing = await transfer.tree(place, artifact.source)
    globs = [f"*/{glob.removeprefix('./').rstrip('/')}/*" for glob in artifact.exclude]
    pairs = [(entry, entry.path.removeprefix(listing[0].path.rstrip("/"))) for entry in listing]
    pairs = [(entry, rest) for entry, rest in pairs if not any(fnmatchcase(f"{rest}/", glob) for glob in globs)]
    if sum(entry.size for entry, _ in pairs if entry.is_file) > _MAX_BYTES or len(pairs) > _MOST_FILES:
        raise TaskError(f"the artifact {artifact.source} is over the limit of 1 GiB and {_MOST_FILES:,} files")
    return pairs


def declared(task: Task) -> list[Artifact]:
    return [each for each in task.config.artifacts if not is_under(each.source, ARTIFACTS) or each.service != MAIN]


async def store(sandbox: Sandbox, artifacts: Sequence[Artifact], folder: Path, secrets: Secrets) -> list[str]:
    """Stream their files into a folder of the host. Returns a note for each that is not stored."""
    notes = []
    for artifact in artifacts:
        try:
            place = await place_of(sandbox, artifact.service)
            if not (listing := await _listed(place, artifact)) and artifact is not LOGGED:
                notes.append(f"the artifact {artifact.source} is missing")
            for entry, rest in listing:
                if entry.is_file:
                    name = (artifact.destination or artifact.source).strip("/") + secrets.seal_path(rest)
                    await _store_file(place, entry, folder / name, secrets)
        except TaskError as error:
            notes.append(f"{error}, and was not stored")
        except OSError as error:
            notes.append(f"the artifact {artifact.source} was not stored whole: {error.strerror}")
    return notes


async def _store_file(place: Place, entry: Entry, path: Path, secrets: Secrets) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        async for piece in secrets.seal_pieces(transfer.pieces(place, entry)):
            file.write(piece)


async def hand_over(sandbox: Sandbox, verifier: Sandbox, task: Task, image: Image) -> None:
    """A Harbor task that asks for a separate verifier declares what it needs. Any other gets the agent's work."""
    for artifact in (LOGGED, *task.config.artifacts):
        await _hand_over(sandbox, verifier, task, artifact, opened=True)
    if not task.hands_over_workspace:
        return
    workdir, changes = workdir_of(task, image), await agents_changes(sandbox)
    if workdir != "/":
        await _hand_over(sandbox, verifier, task, Artifact(source=workdir), opened=False)
    others = [
        c for c in changes if not is_clutter(c.entry.path) and (workdir == "/" or not is_under(c.entry.path, workdir))
    ]
    await verifier.remove(change.entry.path for change in others if change.kind == "deleted")
    files = [change.entry for change in others if change.kind != "deleted" and change.entry.is_file]
    await transfer.stream(sandbox, verifier, [(entry, entry.path) for entry in files])


async def _hand_over(sandbox: Sandbox, verifier: Sandbox, task: Task, artifact: Artifact, *, opened: bool) -> None:
    """As in Harbor, a folder replaces the verifier's own, and every user may write where an artifact lies."""
    place, target = await place_of(sandbox, artifact.service), artifact.source.rstrip("/")
    if not (listing := await _listed(place, artifact)):
        return
    is_folder = listing[0][0].is_dir
    if is_folder and target:
        inside = await verifier.walk(target)
        await verifier.remove(entry.path for entry in inside if posixpath.dirname(entry.path) == target)
    if opened:
        await verifier.put([open_folder(target or "/" if is_folder else posixpath.dirname(target))])
    pairs = [(entry, target + rest) for entry, rest in listing]
    await transfer.stream(place, verifier, [(e, path) for e, path in pairs if not leads_to_tests(path, e.link, task)])
