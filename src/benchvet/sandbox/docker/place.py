"""The files and commands of a container, through its steward."""

import asyncio
import uuid
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from typing import Any

from benchvet.sandbox.accounts import find_account
from benchvet.sandbox.docker.link import Link
from benchvet.sandbox.linux.process_table import Process
from benchvet.sandbox.protocol import Command, Entry, Exit, SandboxError

# The steward lives within the task's memory limit.
_PIECE = 4 << 20


def entry_from(listed: Sequence[Any]) -> Entry:
    path, mode, link, size, (uid, gid) = listed
    if ".." in path.split("/") or not path.startswith("/"):
        raise SandboxError(f"the sandbox named the file {path!r}")
    return Entry(path, mode, link=link, size=size, owner=(uid, gid))


def _pieces(entry: Entry) -> Iterator[bytes]:
    with BytesIO(entry.content) if isinstance(entry.content, bytes) else entry.content.open("rb") as file:
        yield file.read(_PIECE)
        yield from iter(lambda: file.read(_PIECE), b"")


@dataclass
class DockerPlace:
    link: Link
    environment: Callable[[], Awaitable[Mapping[str, str]]]
    cpus: int | None = None
    view: int = 0
    is_shielded: bool = False

    async def put(self, entries: Iterable[Entry]) -> None:
        batch, data = list[Any](), bytearray()

        async def flush() -> None:
            await self.link.call("put", self.view, batch, data=bytes(data))
            batch.clear()
            data.clear()

        for entry in entries:
            pieces = _pieces(entry)
            data += (first := next(pieces))
            batch.append([entry.path, entry.mode, entry.link, len(first), entry.owner])
            if len(data) >= _PIECE:
                await flush()
            for piece in pieces:
                await self.link.call("append", self.view, entry.path, data=piece)
        if batch:
            await flush()

    async def get(self, path: str, limit: int) -> bytes | None:
        data: bytes | None = await self.link.call("get", self.view, path, limit)
        return data

    async def read(self, path: str, offset: int, size: int) -> bytes:
        return bytes(await self.link.call("read", self.view, path, offset, size))

    async def stat(self, path: str) -> Entry | None:
        return entry_from(listed) if (listed := await self.link.call("stat", self.view, path)) else None

    async def walk(self, folder: str) -> list[Entry]:
        return list(map(entry_from, await self.link.call("walk", self.view, folder)))

    async def remove(self, paths: Iterable[str]) -> None:
        await self.link.call("remove", self.view, list(paths))

    async def table(self) -> list[Process]:
        return [Process(*fields) for fields in await self.link.call("processes")]

    async def launch(self, argv: Sequence[str], command: Command) -> int:
        account, channel = await find_account(self, command.user), None
        if command.stdio:
            self.link.join(channel := uuid.uuid4().hex, *await asyncio.open_connection(sock=command.stdio.dup()))
            command.stdio.close()
        env = {"HOME": account.home, "HOSTNAME": "sandbox", **await self.environment(), **command.env}
        how = {**vars(account), "env": env, "cwd": command.cwd, "log": command.log, "channel": channel}
        return int(
            await self.link.call("run", self.view, argv, how | {"cpus": self.cpus, "shielded": self.is_shielded})
        )

    async def exec(self, command: Command) -> Exit:
        shell = "/bin/bash" if await self.stat("/bin/bash") else "/bin/sh"
        residents, kills = [process.pid for process in await self.table()], await self.link.call("memory_kills")
        pid = await self.launch([shell, "-c", command.script], command)
        ending = asyncio.ensure_future(self.link.ending(pid))
        try:
            if timed_out := not (await asyncio.wait([ending], timeout=command.timeout))[0]:
                await self.link.call("kill_newcomers", residents, command.leaves_services)
            return Exit(await asyncio.shield(ending), timed_out, await self.link.call("memory_kills") > kills)
        finally:
            if not ending.done():
                with suppress(SandboxError):
                    await self.link.call("kill", pid)
                    await ending
