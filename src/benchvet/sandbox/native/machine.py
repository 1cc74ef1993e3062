"""The running half of a sandbox: its network, its first process, and the commands that join it."""

import asyncio
import os
import signal
import socket
from collections.abc import Awaitable, Iterator
from contextlib import AsyncExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from benchvet.errors import TaskError
from benchvet.sandbox import settling
from benchvet.sandbox.accounts import Account
from benchvet.sandbox.linux import process_table
from benchvet.sandbox.linux.rootfs import RootFs
from benchvet.sandbox.native import processes, spec
from benchvet.sandbox.native.network import Network
from benchvet.sandbox.native.processes import Child
from benchvet.sandbox.native.runtime import Container
from benchvet.sandbox.native.scratch import Scratch
from benchvet.sandbox.protocol import Command, Exit, Image, SandboxEnded, Setup
from benchvet.sandbox.proxy import proxy_variables

_FIRST_PROCESS = Path(__file__).with_name("first_process.sh").read_text()
_SHARED_NAMESPACES = {"pid": "pid", "ipc": "ipc", "uts": "uts", "network": "net"}
_ROOT = Account(0, 0, "/root")


async def _ending(child: Child) -> int:
    try:
        return await child.wait()
    finally:
        await child.kill()


class Machine:
    def __init__(
        self, scratch: Scratch, bundle: Path, root: RootFs, image: Image, setup: Setup, cleanup: AsyncExitStack
    ) -> None:
        self._scratch, self._bundle, self._root, self._image, self._setup = scratch, bundle, root, image, setup
        self._cleanup = cleanup
        self._first: Child | None = None
        self._containers: list[Container] = []
        self.network = Network()
        cleanup.push_async_callback(self.network.aclose)
        cleanup.callback(self._forget_containers)

    def _forget_containers(self) -> None:
        for container in self._containers:
            container.forget()

    async def _environment(self) -> dict[str, str]:
        proxies = await proxy_variables(self.network.tunnel) if self.network.connected else {}
        return {**proxies, **self._image.env, **self._setup.env}

    async def _run(self, process: dict[str, Any], root: RootFs, stdin: int | None, output: int) -> Child:
        """A new container. The first makes the sandbox's namespaces, and later ones join all but its mounts."""
        joined = {"network": self.network.path}
        if self._first:
            joined = {kind: f"/proc/{self._first.pid}/ns/{name}" for kind, name in _SHARED_NAMESPACES.items()}
        self._containers.append(container := Container(self._scratch, self._bundle))
        config = spec.container(process, root.path, self._bundle, container.cgroup, self._setup, joined)
        child = await container.run(config, stdin, output)
        if self._first is None:
            self._first = child
            self._cleanup.push_async_callback(child.kill)
        return child

    async def run_entrypoint(self, account: Account, log: Path) -> None:
        args = [*self._image.entrypoint, *self._image.command]
        with log.open("w+", errors="replace") as output:
            process = spec.process(args, await self._environment(), self._image.workdir, account)
            first = await self._run(process, self._root, None, output.fileno())
            await settling.await_handover(self.table)
            if not first.running:
                output.seek(max(0, log.stat().st_size - 600))
                raise TaskError(f"the entrypoint exited with {await first.wait()}: {output.read().strip()}")

    async def _run_first(self, process: dict[str, Any], shell: str, output: int) -> Awaitable[int]:
        ours, theirs = socket.socketpair()
        self._cleanup.enter_context(ours)
        with theirs:
            args = [shell, "-c", _FIRST_PROCESS, "sh", *process["args"]]
            await self._run(process | {"args": args}, self._root, theirs.fileno(), output)

        async def status() -> int:
            await processes.readable(ours.fileno())
            reported = ours.recv(16).strip()
            return int(reported) if reported.isdigit() else 128 + signal.SIGKILL

        return status()

    async def exec(self, root: RootFs, command: Command, account: Account) -> Exit:
        """On another root than the sandbox's own, the command is shielded from the sandbox's processes."""
        shielded = root is not self._root
        shell = "/bin/bash" if root.stat("/bin/bash") else "/bin/sh"
        env = await self._environment() | dict(command.env)
        process = spec.process([shell, "-c", command.script], env, command.cwd, account, shielded)
        if (shielded or command.stdio) and self._first is None:
            with open(os.devnull, "wb") as nowhere:
                await (await self._run_first(spec.process([], {}, "/", _ROOT), "/bin/sh", nowhere.fileno()))
        residents = self.processes()
        with open(root.create(command.log, 0o644, (account.uid, account.gid)), "wb") as log:
            if self._first is None:
                ending = await self._run_first(process, shell, log.fileno())
            elif shielded:
                ending = _ending(await self._run(process, root, None, log.fileno()))
            else:
                with command.stdio or nullcontext() as stdio:
                    ending = _ending(await self._containers[0].exec(process, log.fileno(), stdio and stdio.fileno()))
        return await self._finish(
            asyncio.ensure_future(ending), command, residents, self._containers[-1 if shielded else 0]
        )

    async def _finish(
        self, ending: "asyncio.Future[int]", command: Command, residents: frozenset[int], container: Container
    ) -> Exit:
        assert self._first
        try:
            if timed_out := not (await asyncio.wait([ending], timeout=command.timeout))[0]:
                process_table.kill_newcomers(self._first.pid, residents, command.leaves_services)
            code = await ending
        finally:
            ending.cancel()
            await asyncio.wait([ending])
        out_of_memory = container.new_memory_kills()
        if not out_of_memory and not (self._first.running and os.path.exists(f"/proc/{self._first.pid}/ns/mnt")):
            raise SandboxEnded("the sandbox's first process ended, and the sandbox with it")
        return Exit(code, timed_out, out_of_memory)

    def _neighbours(self) -> list[process_table.Process]:
        if not (self._first and self._first.running):
            return []
        # The sandbox's own short list usually spares a search through the processes of every sandbox.
        with suppress(OSError):
            if sum(map(str.isdigit, os.listdir(f"/proc/{self._first.pid}/root/proc"))) == 1:
                return []
        return process_table.neighbours(self._first.pid)

    def processes(self) -> frozenset[int]:
        return frozenset(process.pid for process in self._neighbours())

    async def table(self) -> list[process_table.Process]:
        """With the first process, which is the entrypoint if there is one."""
        with suppress(OSError):
            if self._first and self._first.running:
                return [process_table.describe(self._first.pid), *self._neighbours()]
        return []

    @contextmanager
    def paused(self) -> Iterator[None]:
        stopped = set()
        if self._first and self._first.running:
            process_table.send([self._first.pid], signal.SIGSTOP)
            stopped = {self._first.pid} | process_table.pause_all(self._first.pid)
        try:
            yield
        finally:
            process_table.send(stopped, signal.SIGCONT)
