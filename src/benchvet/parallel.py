"""Do several things at once."""

import asyncio
import gc
import multiprocessing
import os
import sys
import threading
from collections.abc import Awaitable, Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import TypeVar

A = TypeVar("A")
B = TypeVar("B")
T = TypeVar("T")
_LEAST_EACH = 16
# Parsers make many objects and few cycles, and frequent collections would take a fifth of the time.
_GARBAGE = 200_000


def spread(function: Callable[[A], B], items: Sequence[A]) -> list[B]:
    """Only by forking, and only where that is safe: any other start would import the caller's script again."""
    workers = min(os.cpu_count() or 1, len(items) // _LEAST_EACH)
    if workers < 2 or sys.platform != "linux" or threading.active_count() > 1 or multiprocessing.parent_process():
        return list(map(function, items))
    with ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), gc.set_threshold, (_GARBAGE,)) as pool:
        return list(pool.map(function, items, chunksize=max(1, len(items) // (16 * workers))))


async def together(jobs: Iterable[Awaitable[T]]) -> list[T]:
    """Like `gather`, but none outlives a failure or cancellation."""
    running = [asyncio.ensure_future(job) for job in jobs]
    try:
        return await asyncio.gather(*running)
    finally:
        for job in running:
            job.cancel()
        await asyncio.gather(*running, return_exceptions=True)
