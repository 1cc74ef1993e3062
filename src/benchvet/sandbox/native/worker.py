"""The far side of `host`: process 1 of the namespaces in which sandboxes live."""

import asyncio
import os
import pickle
import resource
import signal
import sys
from contextlib import aclosing, suppress

from benchvet.sandbox.native import cgroups
from benchvet.sandbox.native.backend import NativeBackend
from benchvet.sandbox.native.processes import readable, reap_strays
from benchvet.sandbox.native.scratch import open_scratch
from benchvet.sandbox.protocol import Backend, Work


async def _serve(work: Work, backend: Backend, results: int) -> None:
    async def forward() -> None:
        async with aclosing(work(backend)) as events:
            async for event in events:
                with suppress(BrokenPipeError), open(results, "wb", closefd=False) as pipe:
                    pickle.dump(event, pipe)

    working = asyncio.create_task(forward())
    caller_gone = asyncio.create_task(readable(sys.stdin.fileno()))
    caller_gone.add_done_callback(lambda _: working.cancel())
    reaping = asyncio.create_task(reap_strays())
    with suppress(asyncio.CancelledError):
        await working
    reaping.cancel()


def _end_own_namespace() -> None:
    """An interrupted start can leave a process, whose cgroup could not be removed."""
    with suppress(ProcessLookupError, ChildProcessError):
        os.kill(-1, signal.SIGKILL)
        while True:
            os.wait()


def main() -> None:
    if os.getpid() != 1:
        sys.exit("the worker runs only in a process namespace of its own")
    work, caching = pickle.load(sys.stdin.buffer)
    results = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    os.umask(0o022)
    cgroups.hide_second_version()
    with open_scratch() as scratch:
        try:
            asyncio.run(_serve(work, NativeBackend(scratch, caching), results))
        finally:
            _end_own_namespace()
