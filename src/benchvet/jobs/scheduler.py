"""Work through a job's units. Runs, audits and gyms share this, on one machine or on a cluster."""

import asyncio
import errno
import shutil
import time
from collections import Counter, defaultdict
from collections.abc import AsyncGenerator, Awaitable, Callable, Hashable, Iterator, Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace
from functools import partial

from benchvet.cache import cache_dir
from benchvet.jobs.plan import Unit
from benchvet.jobs.slots import Slots
from benchvet.jobs.store import Job
from benchvet.once import Once
from benchvet.options.common import JobOptions, Options
from benchvet.records import Record
from benchvet.sandbox.protocol import Backend
from benchvet.trials.controls import ControlRuns
from benchvet.trials.disk import FULL_BYTES
from benchvet.trials.end_state import END_STATE
from benchvet.trials.outcome import VERIFIER_LOG
from benchvet.trials.redaction import Secrets

_SECONDS_FOR_ROOM = 10
_SECONDS_WORTH_A_SYNC = 5
_SECONDS_BETWEEN_NEWS = 1


class TaskScope(AsyncExitStack):
    """What the units of one task share, such as its image. It is let go after the last of them."""

    def __init__(self) -> None:
        super().__init__()
        self.once = Once()
        self.controls: dict[Hashable, ControlRuns] = {}

    async def aclose(self) -> None:
        await self.once.aclose()
        await super().aclose()


@dataclass(frozen=True)
class Context:
    job: Job
    backend: Backend
    slots: Slots
    graders: Slots | None = None
    """If set, verifiers take these and leave `slots` to the agents."""
    once: Once = field(default_factory=Once)
    scopes: defaultdict[str, TaskScope] = field(default_factory=lambda: defaultdict(TaskScope))
    """By the task's path."""
    activities: dict[str, str] = field(default_factory=dict)
    """What each running unit last said that it is doing."""
    forecasts: dict[str, str] = field(default_factory=dict)
    """What slow units expect to cost. Each is reported once."""


@dataclass(frozen=True)
class Finished:
    result: Record | None
    """None leaves the unit for `resume`."""
    files: Mapping[str, bytes]
    stop: str | None = None
    """Why no other unit is worth running."""
    again: bool = False
    """Whether something else on the machine has spoiled it, so that it gets one more try."""

    def without(self, secrets: Secrets) -> "Finished":
        """All that a job stores or prints of a unit has passed through here."""
        files = {}
        for name, data in self.files.items():
            is_ours = name.endswith((VERIFIER_LOG, END_STATE)) or "/" not in name
            if name.endswith(".sh"):
                data = secrets.cut_fragments(secrets.seal(data))
            elif name != END_STATE:
                data = secrets.cut(data)
            files[name if is_ours else secrets.seal_path(name)] = data
        return replace(self, result=secrets.cut_result(self.result), files=files, stop=secrets.cut_result(self.stop))


@dataclass(frozen=True)
class Progress:
    done: int
    total: int
    running: tuple[str, ...] = ()
    result: Record | None = None
    """Of the unit that has just ended, if one has."""
    stopped: str | None = None
    activities: Mapping[str, str] = field(default_factory=dict)
    """By running unit, where it says."""
    forecasts: tuple[str, ...] = ()


Executor = Callable[[Unit, Context], Awaitable[Finished]]
OnProgress = Callable[[Progress], None]


def execute(
    job: Job, options: JobOptions, executor: Executor, on_progress: OnProgress | None, graders: int | None = None
) -> str | None:
    """Run the units of a claimed job that have no result yet. Returns why it stopped early, if it did."""
    if not job.pending():
        return None
    if stopped := _lack_of_room(job):
        return stopped
    job.set_aside_drafts()
    events: Iterator[Progress]
    if isinstance(options, Options) and options.ray:
        from benchvet.jobs.cluster.driver import spread

        events = spread(job, options, executor, graders)
    else:
        events = options.host(partial(work_through, job, executor, options.concurrency, graders, options.secrets()))
    for progress in events:
        stopped = stopped or progress.stopped
        if on_progress:
            on_progress(progress)
    return stopped


def _lack_of_room(job: Job) -> str | None:
    for folder in (job.folder, cache_dir()):
        if folder.exists() and shutil.disk_usage(folder).free < FULL_BYTES:
            return f"the disk of {folder} is full; free some space, as `benchvet cache clean` does, and resume"
    return None


async def _keep(job: Job, unit: Unit, finished: Finished, *, durable: bool) -> Finished:
    """A full disk gets a moment to recover, since the sandbox that filled it is about to be stopped."""
    deadline, result = time.monotonic() + _SECONDS_FOR_ROOM, finished.result
    while True:
        try:
            if result:
                job.store(unit, result, finished.files, durable=durable)
            result, problem = None, _lack_of_room(job)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            problem = f"the disk of {job.folder} is full; free some space, and resume"
        if not problem or time.monotonic() > deadline:
            return replace(finished, result=None if result else finished.result, stop=finished.stop or problem)
        await asyncio.sleep(0.2)


def _in_turns(units: list[Unit], tasks_at_once: int) -> list[Unit]:
    """A few tasks at a time, so that none waits for another's build or installs, and each image is soon let go."""
    places = {path: place for place, path in enumerate(dict.fromkeys(unit.path for unit in units))}
    return sorted(units, key=lambda unit: (places[unit.path] // tasks_at_once, unit.attempt))


async def work_through(
    job: Job, executor: Executor, concurrency: int, graders: int | None, secrets: Secrets, backend: Backend
) -> AsyncGenerator[Progress, None]:
    context = Context(job, backend, Slots(concurrency), Slots(graders) if graders else None)
    pending, total = _in_turns(job.pending(), concurrency)[::-1], len(job.plan.units)
    unfinished, done = Counter(unit.path for unit in pending), total - len(pending)

    async def attempt(unit: Unit) -> Finished:
        started = time.monotonic()
        finished = (await executor(unit, context)).without(secrets)
        return await _keep(job, unit, finished, durable=time.monotonic() - started > _SECONDS_WORTH_A_SYNC)

    async def run(unit: Unit) -> Finished:
        if (finished := await attempt(unit)).again and not finished.stop:
            job.set_aside(unit, job.unit_folder(unit))
            finished = await attempt(unit)
        unfinished[unit.path] -= 1
        if not unfinished[unit.path] and (scope := context.scopes.pop(unit.path, None)):
            await scope.aclose()
        return finished

    running: dict[asyncio.Task[Finished], str] = {}
    try:
        while pending or running:
            while pending and len(running) < concurrency + (graders or 0):
                unit = pending.pop()
                running[asyncio.create_task(run(unit))] = unit.id
            news = tuple(context.forecasts.pop(unit_id) for unit_id in list(context.forecasts))
            yield Progress(done, total, tuple(running.values()), activities=dict(context.activities), forecasts=news)
            some, _ = await asyncio.wait(running, timeout=_SECONDS_BETWEEN_NEWS, return_when=asyncio.FIRST_COMPLETED)
            for ended in some:
                context.activities.pop(running.pop(ended), None)
                finished = ended.result()
                done += bool(finished.result)
                yield Progress(done, total, tuple(running.values()), finished.result, finished.stop)
                if finished.stop:
                    return
    finally:
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)
        await asyncio.gather(*(scope.aclose() for scope in context.scopes.values()))
