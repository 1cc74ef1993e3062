"""Give each phase of a trial its network: all, none, or the listed hosts through a proxy on the host."""

import asyncio
import base64
import re
import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing, suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from ipaddress import ip_address, ip_network
from urllib.parse import unquote, urlsplit

from benchvet.sandbox.protocol import Sandbox
from benchvet.sandbox.proxy import is_loopback, splice, upstream_proxy
from benchvet.tasks.config import Network
from benchvet.tasks.model import Task

_HOP_HEADERS = re.compile(rb"(?im)^(?:proxy-[\w-]+|connection):.*\n")


def policy_of(task: Task, phase: Network | None = None) -> Network:
    return phase if phase and phase.network_mode else task.config.environment


def has_network(task: Task, phase: Network | None = None) -> bool:
    """An open one. With a list of hosts, the sandbox itself has none."""
    return policy_of(task, phase).network_mode == "public"


@asynccontextmanager
async def network_for(sandbox: Sandbox, task: Task, phase: Network | None) -> AsyncIterator[dict[str, str]]:
    """Yields the variables that the phase's commands need."""
    policy = policy_of(task, phase)
    await sandbox.set_network(policy.network_mode == "public")
    if policy.network_mode not in ("allowlist", "denylist"):
        yield {}
        return
    gate = _Gate(policy.allowed_hosts if policy.network_mode == "allowlist" else ["*"], policy.blocked_hosts)
    with closing(await asyncio.start_server(gate.serve, "127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{await sandbox.tunnel('127.0.0.1', server.sockets[0].getsockname()[1])}"
        direct = ",".join(["localhost", "127.0.0.1", *(task.compose.services if task.compose else ())])
        variables = {"http_proxy": address, "https_proxy": address, "no_proxy": direct}
        yield variables | {name.upper(): value for name, value in variables.items()}


def _is_listed(host: str, listed: Sequence[str]) -> bool:
    for item in listed:
        with suppress(ValueError):
            if ip_address(host) in ip_network(item, strict=False):
                return True
        if fnmatchcase(host, item.lower().rstrip(".")):
            return True
    return False


@dataclass(frozen=True)
class _Gate:
    allowed: Sequence[str]
    blocked: Sequence[str]

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, ValueError, EOFError, asyncio.LimitOverrunError):
            line, _, headers = (await reader.readuntil(b"\r\n\r\n")).partition(b"\r\n")
            method, target, version = line.decode().split()
            url = urlsplit(f"https://{target}" if method == "CONNECT" else target)
            host, proxy = (url.hostname or "").rstrip("."), None
            is_blocked = _is_listed(host, [*self.blocked, *(f"*.{name}" for name in self.blocked)])
            place = None
            if _is_listed(host, self.allowed) and not is_blocked and not is_loopback(host):
                proxy = upstream_proxy(url.scheme, host)
                place = (proxy.hostname, proxy.port or 80) if proxy else await _outside(host, url.port or 80)
            if not place:
                writer.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
                return
            far_reader, far_writer = await asyncio.open_connection(*place)
            # One request a connection, or a second could name another host.
            headers = b"Connection: close\r\n" * (method != "CONNECT") + _HOP_HEADERS.sub(b"", headers)
            if proxy and proxy.username:
                login = base64.b64encode(unquote(f"{proxy.username}:{proxy.password or ''}").encode())
                headers = b"Proxy-Authorization: Basic " + login + b"\r\n" + headers
            if method == "CONNECT" and not proxy:
                writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                path = target if proxy else url._replace(scheme="", netloc="").geturl() or "/"
                far_writer.write(f"{method} {path} {version}\r\n".encode() + headers)
            await splice((reader, writer), (far_reader, far_writer))


async def _outside(host: str, port: int) -> tuple[str, int] | None:
    """The list is the task's own, so it can't open the host's loopback or a cloud's metadata address."""
    found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    addresses = [ip_address(str(each[4][0]).removeprefix("::ffff:")) for each in found]
    if any(address.is_loopback or address.is_link_local or address.is_unspecified for address in addresses):
        return None
    return str(min(addresses, key=lambda address: address.version)), port
