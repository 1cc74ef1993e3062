"""Run a job's work in this process, for backends that need no namespaces of their own."""

import asyncio
import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager, aclosing, suppress
from typing import Any

from benchvet.sandbox.protocol import Work

_END = object()


def host_inline(work: Work, backend: Callable[[], AbstractAsyncContextManager[Any]]) -> Iterator[Any]:
    """On a thread of its own, since the caller may have an event loop running, as a notebook does."""
    events, started, failures = queue.SimpleQueue[Any](), queue.SimpleQueue[Callable[[], Any]](), list[BaseException]()

    async def serve() -> None:
        task, loop = asyncio.current_task(), asyncio.get_running_loop()
        assert task
        started.put(lambda: loop.call_soon_threadsafe(task.cancel))
        async with backend() as opened, aclosing(work(opened)) as results:
            async for event in results:
                events.put(event)

    def main() -> None:
        try:
            asyncio.run(serve())
        except BaseException as error:
            failures.append(error)
        events.put(_END)

    (thread := threading.Thread(target=main)).start()
    cancel = started.get()
    try:
        yield from iter(events.get, _END)
    finally:
        with suppress(RuntimeError):
            cancel()
        thread.join()
    if failures:
        raise failures[0]
