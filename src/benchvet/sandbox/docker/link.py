"""The host's end of the stream to a steward. What comes back is untrusted: a task's image can meddle with it."""

import asyncio
import itertools
import socket
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from docker.utils.socket import STDOUT, frames_iter

from benchvet.sandbox.linux import frames
from benchvet.sandbox.protocol import SandboxError

_MOST_CHANNELS = 512


class Link:
    def __init__(self, attached: Any) -> None:
        """The SDK's sockets may be of TLS or SSH, so threads serve them and not the event loop."""
        self._attached, self._socket = attached, getattr(attached, "_sock", attached)
        self._loop, self._sender, self._numbers = asyncio.get_running_loop(), ThreadPoolExecutor(1), itertools.count()
        self._replies: dict[int, asyncio.Future[Any]] = {}
        self._endings = defaultdict[int, "asyncio.Future[Any]"](self._loop.create_future)
        self._writers: dict[str, asyncio.StreamWriter] = {}
        self._pumps: set[asyncio.Task[None]] = set()
        self._destinations: dict[int, tuple[str, int]] = {}
        self._errors, self._closed = b"", self._loop.create_future()
        self._socket.settimeout(None)
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        chunks, buffer = frames_iter(self._attached, tty=False), bytearray()

        def read(length: int) -> bytes:
            while len(buffer) < length and (chunk := next(chunks, None)):
                if chunk[0] == STDOUT:
                    buffer.extend(chunk[1])
                else:
                    self._errors = (self._errors + chunk[1])[-500:]
            data, buffer[:length] = bytes(buffer[:length]), b""
            return data

        with suppress(Exception):
            for message, data in frames.unpack(read):
                if "channel" in message or "opened" in message:
                    # Waiting holds back a sandbox that sends faster than the other end reads.
                    asyncio.run_coroutine_threadsafe(self._deliver(message, data), self._loop).result()
                else:
                    self._loop.call_soon_threadsafe(self._answer, message, data)
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self.close)

    def _answer(self, message: dict[str, Any], data: bytes) -> None:
        waiting = self._endings[message["ended"]] if "ended" in message else self._replies.get(message["id"])
        if waiting and not waiting.done():
            waiting.set_result(message["code"] if "ended" in message else (message, data))

    async def _deliver(self, message: dict[str, Any], data: bytes) -> None:
        if "opened" in message:
            with suppress(OSError):
                if len(self._pumps) < _MOST_CHANNELS and (destination := self._destinations.get(message["port"])):
                    self.join(message["opened"], *await asyncio.open_connection(*destination))
                    return
            await self._send({"channel": message["opened"]})
        elif writer := (self._writers.get if data else self._writers.pop)(message["channel"], None):
            with suppress(OSError, RuntimeError):
                writer.write(data) if data else writer.write_eof()
                await writer.drain()

    def join(self, channel: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        async def pump() -> None:
            try:
                with suppress(OSError):
                    while chunk := await reader.read(1 << 16):
                        await self._send({"channel": channel}, chunk)
                await self._send({"channel": channel})
            finally:
                writer.close()

        self._writers[channel] = writer
        self._pumps.add(task := asyncio.create_task(pump()))
        task.add_done_callback(self._pumps.discard)

    async def tunnel(self, host: str, port: int) -> int:
        known = next((inner for inner, outer in self._destinations.items() if outer == (host, port)), None)
        self._destinations[inner := known or await self.call("listen")] = (host, port)
        return int(inner)

    def close_tunnels(self) -> None:
        self._destinations.clear()

    async def _send(self, message: dict[str, Any], data: bytes = b"") -> None:
        with suppress(OSError, RuntimeError):
            await self._loop.run_in_executor(self._sender, self._socket.sendall, frames.pack(message, data))

    async def _unless_closed(self, waiting: "asyncio.Future[Any]") -> Any:
        await asyncio.wait([waiting, self._closed], return_when=asyncio.FIRST_COMPLETED)
        if not waiting.done():
            raise SandboxError(f"the sandbox's container ended {self._errors.decode(errors='replace')}".strip())
        return waiting.result()

    async def call(self, name: str, *arguments: Any, data: bytes = b"") -> Any:
        waiting = self._replies[number := next(self._numbers)] = self._loop.create_future()
        try:
            await self._send({"id": number, "call": name, "arguments": arguments}, data)
            reply, data = await self._unless_closed(waiting)
        finally:
            del self._replies[number]
        if "error" in reply:
            raise SandboxError(str(reply["error"]))
        return data if reply["is_data"] else reply["result"]

    async def ending(self, pid: int) -> int:
        code = await self._unless_closed(self._endings[pid])
        del self._endings[pid]
        return int(code)

    def close(self) -> None:
        if self._closed.done():
            return
        self._closed.set_result(None)
        for pump in self._pumps:
            pump.cancel()
        self._sender.shutdown(wait=False)
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._attached.close()
