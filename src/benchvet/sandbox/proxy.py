"""Give a sandbox the host's proxy settings."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import SplitResult, unquote, urlsplit

_PROXIES = ("http_proxy", "https_proxy")
_OWN_ADDRESSES = ("localhost", "127.0.0.1")


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return (address := ip_address(host)).is_loopback or address.is_unspecified
    return host == "localhost"


def _setting(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.upper(), "")


def _parse(url: str) -> SplitResult:
    return urlsplit(url if "://" in url else f"http://{url}")


def _is_exempt(host: str) -> bool:
    from urllib.request import proxy_bypass

    return bool(proxy_bypass(host))


def upstream_proxy(scheme: str, host: str) -> SplitResult | None:
    address = _setting(f"{scheme}_proxy")
    return _parse(address) if address and not is_loopback(host) and not _is_exempt(host) else None


async def proxy_variables(
    tunnel: Callable[[str, int], Awaitable[int]] | None, neighbours: Iterable[str] = ()
) -> dict[str, str]:
    """Each in both cases, since tools differ. A proxy on the host's loopback is reached by a tunnel, or left out."""
    variables = {name: value for name in (*_PROXIES, "no_proxy") if (value := _setting(name))}
    for name in variables.keys() & _PROXIES:
        url = _parse(variables[name])
        if url.hostname and is_loopback(url.hostname):
            if not tunnel:
                del variables[name]
                continue
            login, at, _ = url.netloc.rpartition("@")
            port = await tunnel(url.hostname, url.port or 80)
            variables[name] = url._replace(netloc=f"{login}{at}127.0.0.1:{port}").geturl()
        # The proxy's loopback is not the sandbox's, where the task's own services listen.
        direct = [*filter(None, variables.get("no_proxy", "").split(",")), *_OWN_ADDRESSES, *neighbours]
        variables["no_proxy"] = ",".join(dict.fromkeys(direct))
    return variables | {name.upper(): value for name, value in variables.items()}


def proxy_secrets() -> list[str]:
    """The parts of the settings that no stored log may hold."""
    secrets = []
    for value in filter(None, map(_setting, _PROXIES)):
        url = _parse(value)
        password = url.password or ""
        secrets += [value, url.netloc, url.netloc.rpartition("@")[0], password, unquote(password)]
        if not is_loopback(url.hostname or ""):
            secrets.append(url.hostname or "")
    return secrets


Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


async def splice(near: Streams, far: Streams) -> None:
    """Carry bytes both ways until both sides have ended."""

    async def pump(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while chunk := await reader.read(1 << 16):
            writer.write(chunk)
            await writer.drain()
        writer.write_eof()

    try:
        await asyncio.gather(pump(near[0], far[1]), pump(far[0], near[1]))
    finally:
        far[1].close()
