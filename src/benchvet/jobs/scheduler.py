"""Work through a job's units. Runs and audits share this."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

from benchvet.jobs.options import JobOptions
from benchvet.jobs.plan import Unit
from benchvet.jobs.slots import Slots
from benchvet.jobs.store import Job
from benchvet.once import Once
from benchvet.records import Record
from benchvet.sandbox.protocol import Backend


@dataclass(frozen=True)
class Context:
    job: Job
    backend: Backend
    slots: Slots
    graders: Slots | None = None
    """If set, verifiers take these and leave `slots` to the agents."""
    once: Once = field(default_factory=Once)


@dataclass(frozen=True)
class Finished:
    result: Record
    files: Mapping[str, bytes]
    stop: str | None = None
    """Why no other unit is worth running."""


@dataclass(frozen=True)
class Progress:
    done: int
    total: int
    running: tuple[str, ...] = ()
    result: Record | None = None
    """Of the unit that has just ended, if one has."""
    stopped: str | None = None


Executor = Callable[[Unit, Context], Awaitable[Finished]]
OnProgress = Callable[[Progress], None]


def execute(
    job: Job, options: JobOptions, executor: Executor, on_progress: OnProgress | None, graders: int | None = None
) -> str | None:
    """Run the units of a claimed job that have no result yet. Returns why it stopped early, if it did."""
    job.set_aside_drafts()
    work, stopped = partial(_work, job, executor, options.concurrency, graders), None
    for progress in options.host(work) if job.pending() else ():
        stopped = stopped or progress.stopped
        if on_progress:
            on_progress(progress)
    return stopped


async def _work(
    job: Job, executor: Executor, concurrency: int, graders: int | None, backend: Backend
) -> AsyncGenerator[Progress, None]:
    context = Context(job, backend, Slots(concurrency), Slots(graders) if graders else None)
    pending = job.pending()[::-1]
    total = len(job.plan.units)

    async def run(unit: Unit) -> Finished:
        finished = await executor(unit, context)
        job.store(unit, finished.result, finished.files)
        return finished

    running: dict[asyncio.Task[Finished], str] = {}
    try:
        while pending or running:
            while pending and len(running) < concurrency + (graders or 0):
                unit = pending.pop()
                running[asyncio.create_task(run(unit))] = unit.id
            yield Progress(total - len(pending) - len(running), total, tuple(running.values()))
            for ended in (await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED))[0]:
                del running[ended]
                done, finished = total - len(pending) - len(running), ended.result()
                yield Progress(done, total, tuple(running.values()), finished.result, finished.stop)
                if finished.stop:
                    return
    finally:
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)
