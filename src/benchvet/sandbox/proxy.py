"""Give a sandbox the host's proxy settings."""

import os
from collections.abc import Awaitable, Callable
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


async def proxy_variables(tunnel: Callable[[str, int], Awaitable[int]]) -> dict[str, str]:
    """Each in both cases, since tools differ. A proxy on the host's loopback is reached by a tunnel."""
    variables = {name: value for name in (*_PROXIES, "no_proxy") if (value := _setting(name))}
    for name in variables.keys() & _PROXIES:
        url = _parse(variables[name])
        if url.hostname and is_loopback(url.hostname):
            login, at, _ = url.netloc.rpartition("@")
            port = await tunnel(url.hostname, url.port or 80)
            variables[name] = url._replace(netloc=f"{login}{at}127.0.0.1:{port}").geturl()
        # The proxy's loopback is not the sandbox's, where the task's own services listen.
        direct = [*filter(None, variables.get("no_proxy", "").split(",")), *_OWN_ADDRESSES]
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
