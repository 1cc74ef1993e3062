"""The files and commands of a mounted root: what a sandbox and its shielded view have in common."""

import asyncio
from collections.abc import Iterable

from benchvet.sandbox.accounts import find_account
from benchvet.sandbox.linux.rootfs import RootFs
from benchvet.sandbox.native.machine import Machine
from benchvet.sandbox.protocol import Command, Entry, Exit, SandboxError


class NativePlace:
    def __init__(self, root: RootFs, machine: Machine | None) -> None:
        self.root, self._started = root, machine

    @property
    def machine(self) -> Machine:
        if self._started is None:
            raise SandboxError("the sandbox has not been started")
        return self._started

    async def exec(self, command: Command) -> Exit:
        return await self.machine.exec(self.root, command, await find_account(self, command.user))

    async def put(self, entries: Iterable[Entry]) -> None:
        def write_all() -> None:
            for entry in entries:
                self.root.write(entry)

        await asyncio.to_thread(write_all)

    async def get(self, path: str, limit: int) -> bytes | None:
        return self.root.read(path, limit)

    async def read(self, path: str, offset: int, size: int) -> bytes:
        return await asyncio.to_thread(self.root.read_piece, path, offset, size)

    async def stat(self, path: str) -> Entry | None:
        return self.root.stat(path)

    async def walk(self, folder: str) -> list[Entry]:
        return await asyncio.to_thread(lambda: list(self.root.walk(folder)))

    async def remove(self, paths: Iterable[str]) -> None:
        for path in paths:
            self.root.remove(path)
