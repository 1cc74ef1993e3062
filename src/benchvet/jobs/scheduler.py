"""Work through a job's units. Runs and audits share this."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import partial

from filelock import FileLock, Timeout

from benchvet.errors import UsageError
from benchvet.jobs.options import Options
from benchvet.jobs.plan import Unit
from benchvet.jobs.slots import Slots
from benchvet.jobs.store import Job
from benchvet.records import Record
from benchvet.sandbox.backends import require_backend
from benchvet.sandbox.protocol import Backend


@dataclass(frozen=True)
class Context:
    job: Job
    backend: Backend
    slots: Slots


@dataclass(frozen=True)
class Progress:
    done: int
    total: int
    running: tuple[str, ...] = ()
    result: Record | None = None
    """Of the unit that has just ended, if one has."""


Executor = Callable[[Unit, Context], Awaitable[tuple[Record, Mapping[str, bytes]]]]
OnProgress = Callable[[Progress], None]


def execute(job: Job, options: Options, executor: Executor, on_progress: OnProgress | None) -> None:
    """Run the units that have no result yet. `executor` gives a unit's result and the files beside it."""
    try:
        with FileLock(job.folder / ".lock", blocking=False):
            work = partial(_work, job, executor, options.concurrency)
            for progress in require_backend(options.sandbox).host(work, options.rebuild) if job.pending() else ():
                if on_progress:
                    on_progress(progress)
    except Timeout:
        raise UsageError(f"{job.folder} is being run by another process") from None


async def _work(job: Job, executor: Executor, concurrency: int, backend: Backend) -> AsyncGenerator[Progress, None]:
    context = Context(job, backend, Slots(concurrency))
    pending = job.pending()[::-1]
    total = len(job.plan.units)

    async def run(unit: Unit) -> Record:
        result, files = await executor(unit, context)
        job.store(unit, result, files)
        return result

    running: dict[asyncio.Task[Record], str] = {}
    try:
        while pending or running:
            while pending and len(running) < concurrency:
                unit = pending.pop()
                running[asyncio.create_task(run(unit))] = unit.id
            yield Progress(total - len(pending) - len(running), total, tuple(running.values()))
            for ended in (await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED))[0]:
                del running[ended]
                yield Progress(total - len(pending) - len(running), total, tuple(running.values()), ended.result())
    finally:
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)
