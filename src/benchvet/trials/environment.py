"""Bring a task's sandbox to the point where an agent can act."""

import asyncio
import stat
import time
from collections.abc import Iterator

from benchvet.agents.protocol import AGENT_LOGS
from benchvet.sandbox.protocol import Command, Entry, Image, Place, Sandbox, Setup
from benchvet.sandbox.transfer import folder_entries
from benchvet.tasks.config import Healthcheck
from benchvet.tasks.model import Task
from benchvet.tasks.variables import expand
from benchvet.trials.artifacts import open_folder, place_of
from benchvet.trials.causes import deciding_line, setup_failure
from benchvet.trials.conditions import Conditions
from benchvet.trials.egress import has_network, network_for
from benchvet.trials.outcome import Cause, Kind
from benchvet.trials.reward import VERIFIER_LOGS
from benchvet.trials.workspace import admit, workdir_of

SETUP_LOG = "/logs/setup.txt"


class StartError(Exception):
    def __init__(self, cause: Cause) -> None:
        self.cause = cause


def provided_entries(task: Task, image: Image) -> Iterator[Entry]:
    """The files that a runner adds to an image."""
    for source, target in task.compose.main_copies() if task.compose else ():
        yield from folder_entries(source, target) if source.is_dir() else [Entry(target, source.stat().st_mode, source)]
    if not task.dockerfile and not task.compose and task.environment_dir.is_dir():
        yield from folder_entries(task.environment_dir, workdir_of(task, image))
    if task.layout == "benchflow":
        yield Entry("/instruction.md", content=task.instruction.encode())
        if task.skills_dir:
            yield from folder_entries(task.skills_dir, task.skills_target)


async def start(sandbox: Sandbox, task: Task, image: Image, conditions: Conditions) -> list[str]:
    """Returns the limits that are not enforced."""
    environment, workdir = task.config.environment, workdir_of(task, image)
    # A variable that the verifier lacks should not come to light only after the agent has worked.
    expand(task.config.verifier.env, conditions.passed_variables)
    logs = [open_folder(folder) for folder in (AGENT_LOGS, VERIFIER_LOGS, "/logs/artifacts")]
    await sandbox.put(logs if await sandbox.stat(workdir) else [*logs, Entry(workdir, stat.S_IFDIR | 0o755)])
    for hook in conditions.before_start:
        await hook(sandbox)
    guarded = ("/logs", *task.tests.targets) if conditions.rules == "guarded" else ()
    unenforced = await sandbox.start(
        Setup(
            env=expand(environment.env, conditions.passed_variables) | dict(conditions.env),
            network=has_network(task),
            **environment.model_dump(include={"cpus", "memory_mb", "storage_mb"} if conditions.limited else set()),
            visible_cpus=conditions.visible_cpus,
            anchored=(*guarded, VERIFIER_LOGS),
        )
    )
    for check in filter(None, (image.healthcheck, environment.healthcheck)):
        await await_health(sandbox, check, image.user, workdir)
    for step in environment.setup_commands:
        async with network_for(sandbox, task, None) as proxies:
            env = proxies | expand(step.env, conditions.passed_variables)
            own = image.services.get(step.service, image)
            folder = step.cwd or (workdir if own is image else own.workdir)
            command = Command(step.command, SETUP_LOG, step.user or own.user, folder, env, step.timeout_sec)
            await set_up(await place_of(sandbox, step.service), command, f"the set-up command `{step.command}`")
    if conditions.agent_user:
        await admit(sandbox, conditions.agent_user, workdir, conditions.owns_workspace)
    return unenforced


async def set_up(place: Place, command: Command, what: str) -> None:
    if (await place.exec(command)).code:
        raise await _failure(place, f"{what} failed")


async def await_health(sandbox: Sandbox, check: Healthcheck, user: str, workdir: str) -> None:
    counting_from = time.monotonic() + check.start_period_sec
    failures = 0
    while True:
        counts = time.monotonic() >= counting_from
        if not (await sandbox.exec(Command(check.command, SETUP_LOG, user, workdir, timeout=check.timeout_sec))).code:
            return
        failures += counts
        if counts and failures >= check.retries:
            raise await _failure(sandbox, f"the health check `{check.command}` never passed")
        await asyncio.sleep(check.interval_sec if counts else check.start_interval_sec)


async def _failure(place: Place, what: str) -> StartError:
    log = (await place.get(SETUP_LOG, 1 << 20) or b"").decode(errors="replace")
    cause = setup_failure(log, "environment's set-up", downloads=False)
    return StartError(cause or Cause(Kind.START, f"{what}: {deciding_line(log)}"))
