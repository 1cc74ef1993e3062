"""Start and await processes. The worker is process 1 of its namespace, so orphans become its own."""

import asyncio
import os
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from benchvet.sandbox.linux.process_table import describe
from benchvet.sandbox.protocol import SandboxError


async def readable(fd: int) -> None:
    loop = asyncio.get_running_loop()
    ready = asyncio.Event()
    loop.add_reader(fd, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(fd)


class Child:
    """asyncio's own subprocesses cost a thread each, and can't adopt a process that the runtime has left."""

    def __init__(self, pid: int, started: "subprocess.Popen[bytes] | None" = None) -> None:
        self.pid = pid
        self._started = started
        self._exit = asyncio.ensure_future(self._reap())

    @classmethod
    def spawn(cls, argv: Sequence[str | Path], **options: Any) -> "Child":
        streams: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        started = subprocess.Popen(argv, **(streams | options))
        return cls(started.pid, started)

    async def _reap(self) -> int:
        fd = os.pidfd_open(self.pid)
        try:
            await readable(fd)
        finally:
            os.close(fd)
        code = self._started.wait() if self._started else os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        return code if code >= 0 else 128 - code

    @property
    def running(self) -> bool:
        return not self._exit.done()

    async def wait(self) -> int:
        return await asyncio.shield(self._exit)

    async def kill(self) -> None:
        if self.running:
            os.kill(self.pid, signal.SIGKILL)
        await self.wait()


async def capture(
    argv: Sequence[str | Path],
    env: Mapping[str, str] | None = None,
    timeout: float | None = None,
    folder: Path | None = None,
) -> tuple[int | None, str, str]:
    """The exit code, or None after a time-out, with the output and the errors, which pass through `folder`."""
    with (
        tempfile.TemporaryFile("w+", errors="replace", dir=folder) as out,
        tempfile.TemporaryFile("w+", errors="replace", dir=folder) as err,
    ):
        child = Child.spawn(argv, stdout=out, stderr=err, env=env)
        try:
            code = await asyncio.wait_for(child.wait(), timeout)
        except TimeoutError:
            code = None
        finally:
            await child.kill()
        out.seek(0)
        err.seek(0)
        return code, out.read(), err.read()


async def checked(argv: Sequence[str | Path], env: Mapping[str, str] | None = None) -> str:
    code, output, errors = await capture(argv, env)
    if code != 0:
        raise SandboxError(f"{Path(argv[0]).name} failed: {errors.strip()[-500:]}")
    return output


async def bytes_under(path: Path, folder: Path | None = None) -> int:
    # du complains of files that go while it counts, and still gives a sum.
    _, output, _ = await capture(["du", "-sxB1", path], folder=folder)
    return int(output.partition("\t")[0] or 0)


async def reap_strays() -> None:
    """crun leaves a fork of itself with each start. One that nobody has awaited for a second is such."""
    earlier: set[int] = set()
    while True:
        await asyncio.sleep(1)
        dead = set()
        for pid in (int(name) for name in os.listdir("/proc") if name.isdigit()):
            with suppress(OSError):
                if pid in earlier:
                    os.waitpid(pid, os.WNOHANG)
                elif os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) and describe(pid).name == "crun":
                    dead.add(pid)
        earlier = dead
