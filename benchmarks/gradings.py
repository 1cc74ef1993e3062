"""Solve each task once, then time gradings of forks of the solved state, as an audit's questions are graded."""

import time
from contextlib import AsyncExitStack
from dataclasses import replace

from benchvet.agents.scripted import nop, oracle
from benchvet.audit.engine.asker import together
from benchvet.jobs.slots import Slots
from benchvet.tasks.loading import load_task
from benchvet.trials.images import prepared_image
from benchvet.trials.trial import run_trial
from benchvet.trials.warm import Warmer


async def measure(paths, options, rounds, backend):
    slots, held = Slots(options.concurrency), AsyncExitStack()

    async def solve(path):
        task, snapshots = load_task(path), []

        async def keep(sandbox):
            snapshots.append(await sandbox.snapshot())

        async with slots.take():
            warmer = Warmer(
                backend, task, await held.enter_async_context(prepared_image(backend, task, options.recipe(task)))
            )
            await warmer.warm_up(options.conditions())
            conditions = warmer.warmed(options.conditions())
            await run_trial(backend, task, warmer.warm_image, oracle, replace(conditions, before_grading=(keep,)))
        return task, snapshots[0], conditions

    async def grade(task, snapshot, conditions):
        async with slots.take():
            return (await run_trial(backend, task, snapshot, nop, conditions)).passed

    solved = await together(map(solve, paths))
    started = time.perf_counter()
    passes = await together(grade(*fork) for fork in solved * rounds)
    yield len(passes), sum(passes), time.perf_counter() - started
    await held.aclose()
