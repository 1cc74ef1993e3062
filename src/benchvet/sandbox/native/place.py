"""The files and commands of a mounted root: what a sandbox and its shielded view have in common."""

import asyncio
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

from benchvet.sandbox.accounts import find_account
from benchvet.sandbox.native import processes, spec
from benchvet.sandbox.native.processes import Child
from benchvet.sandbox.native.rootfs import RootFs
from benchvet.sandbox.native.runc import Container
from benchvet.sandbox.protocol import Command, Entry, Exit, SandboxError


class NativePlace(ABC):
    root: RootFs
    shielded_processes = False

    @abstractmethod
    def _init(self) -> Child: ...

    @abstractmethod
    async def _environment(self) -> dict[str, str]: ...

    @abstractmethod
    async def _launch(self, process: dict[str, Any], output: int) -> tuple[Child, Container]: ...

    async def exec(self, command: Command) -> Exit:
        init = self._init()
        account = await find_account(self, command.user)
        shell = "/bin/bash" if self.root.stat("/bin/bash") else "/bin/sh"
        env = await self._environment() | dict(command.env)
        process = spec.process([shell, "-c", command.script], env, command.cwd, account, self.shielded_processes)
        residents = [other.pid for other in processes.neighbours(init.pid)]
        output = self.root.create(command.log, 0o644, (account.uid, account.gid))
        try:
            child, container = await self._launch(process, output)
        finally:
            os.close(output)
        timed_out = False
        try:
            code = await asyncio.wait_for(child.wait(), command.timeout)
        except TimeoutError:
            processes.kill_newcomers(init.pid, residents)
            code, timed_out = await child.wait(), True
        out_of_memory = container.new_memory_kills()
        if not (init.running and os.path.exists(f"/proc/{init.pid}/ns/mnt")) and not out_of_memory:
            raise SandboxError("the sandbox's first process ended, and the sandbox with it")
        return Exit(code, timed_out, out_of_memory)

    async def put(self, entries: Iterable[Entry]) -> None:
        def write_all() -> None:
            for entry in entries:
                self.root.write(entry)

        await asyncio.to_thread(write_all)

    async def get(self, path: str, limit: int) -> bytes | None:
        return self.root.read(path, limit)

    async def stat(self, path: str) -> Entry | None:
        return self.root.stat(path)

    async def walk(self, folder: str) -> list[Entry]:
        return await asyncio.to_thread(lambda: list(self.root.walk(folder)))

    async def remove(self, paths: Iterable[str]) -> None:
        for path in paths:
            self.root.remove(path)
