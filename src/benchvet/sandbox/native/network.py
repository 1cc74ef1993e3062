"""A network namespace with a loopback, an optional way out through slirp4netns, and tunnels to the host."""

import asyncio
import fcntl
import os
import socket
import struct
from contextlib import closing, suppress
from functools import partial

from benchvet.sandbox.linux import kernel
from benchvet.sandbox.native.processes import Child, readable
from benchvet.sandbox.native.tools import tool
from benchvet.sandbox.protocol import SandboxError
from benchvet.sandbox.proxy import splice

TUN_DEVICE = "/dev/net/tun"
HOSTNAME = "sandbox"
ETC_FILES = {
    "resolv.conf": "nameserver 10.0.2.3\n",
    "hosts": f"127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost ip6-loopback\n127.0.1.1\t{HOSTNAME}\n",
    "hostname": f"{HOSTNAME}\n",
}
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


def can_connect() -> bool:
    return os.access(TUN_DEVICE, os.R_OK | os.W_OK)


def _prepare_namespace() -> int:
    kernel.close_link_local()
    with socket.socket() as control:
        fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
    return os.open("/proc/thread-self/ns/net", os.O_RDONLY)


class Network:
    def __init__(self) -> None:
        self._fd = kernel.in_network(None, _prepare_namespace)
        self.path = f"/proc/{os.getpid()}/fd/{self._fd}"
        self._slirp: Child | None = None
        self._tunnels: dict[tuple[str, int], asyncio.Server] = {}

    @property
    def connected(self) -> bool:
        return self._slirp is not None

    async def connect(self) -> None:
        if self._slirp:
            return
        if not can_connect():
            raise SandboxError(
                f"the task needs a network, and this user can't open {TUN_DEVICE}; see `benchvet doctor`"
            )
        ready, signal_ready = os.pipe()
        options = ["--configure", "--mtu=65520", "--disable-host-loopback", "--enable-seccomp"]
        with open(ready, "rb", buffering=0) as pipe:
            with open(signal_ready, "wb"):
                self._slirp = Child.spawn(
                    [
                        tool("slirp4netns"),
                        *options,
                        f"--ready-fd={signal_ready}",
                        "--netns-type=path",
                        self.path,
                        "eth0",
                    ],
                    pass_fds=[signal_ready],
                )
            await readable(ready)
            if not pipe.read(1):
                raise SandboxError("slirp4netns could not give the sandbox a network")

    async def disconnect(self) -> None:
        while self._tunnels:
            self._tunnels.popitem()[1].close()
        if slirp := self._slirp:
            self._slirp = None
            await slirp.kill()

    async def tunnel(self, host: str, port: int) -> int:
        if (host, port) not in self._tunnels:
            listener = kernel.in_network(self._fd, lambda: socket.create_server(("127.0.0.1", 0)))
            self._tunnels[host, port] = await asyncio.start_server(partial(_relay, host, port), sock=listener)
        return int(self._tunnels[host, port].sockets[0].getsockname()[1])

    async def aclose(self) -> None:
        os.close(self._fd)
        await self.disconnect()


async def _relay(host: str, port: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(OSError):
        await splice((reader, writer), await asyncio.open_connection(host, port))
