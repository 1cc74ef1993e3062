"""The kinds of sandbox, by the name that `--sandbox` takes."""

from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, aclosing
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from benchvet.errors import UsageError
from benchvet.once import Once
from benchvet.sandbox.inline import host_inline
from benchvet.sandbox.native import doctor, host
from benchvet.sandbox.protocol import Backend, Image, Recipe, Sandbox, SandboxError, Work

AUTO = "auto"


@dataclass(frozen=True)
class BackendKind:
    host: Callable[[Work, bool], Iterator[Any]]
    obstacle: Callable[[], str | None]
    """Why it can't work on this machine."""


def _native_obstacle() -> str | None:
    missing = [f"{need.name} (`{need.fix}`)" for need in doctor.requirements() if not need.available]
    return f"the native sandbox needs {'; '.join(missing)}" if missing else None


@cache
def docker_obstacle() -> str | None:
    from benchvet.sandbox.docker.engine import connect

    try:
        connect(timeout=10).close()
    except SandboxError as error:
        return str(error)
    return None


def _open_docker(rebuild: bool) -> AbstractAsyncContextManager[Backend]:
    from benchvet.sandbox.docker.backend import open_backend

    return open_backend(rebuild)


def _host_docker(work: Work, rebuild: bool) -> Iterator[Any]:
    return host_inline(work, partial(_open_docker, rebuild))


class _Either:
    """The native sandbox, and Docker for the tasks that need it."""

    def __init__(self, native: Backend, rebuild: bool, cleanup: AsyncExitStack) -> None:
        self._backends, self._rebuild, self._cleanup, self._once = {"native": native}, rebuild, cleanup, Once()

    async def image(self, recipe: Recipe) -> Image:
        if recipe.needs_docker:
            opening = self._once("docker", lambda: self._cleanup.enter_async_context(_open_docker(self._rebuild)))
            self._backends["docker"] = await opening
        return await self._backends["docker" if recipe.needs_docker else "native"].image(recipe)

    async def lend(self, image: Image, tree: Path) -> Image:
        return await self._backends[image.sandbox].lend(image, tree)

    def open(self, image: Image) -> AbstractAsyncContextManager[Sandbox]:
        return self._backends[image.sandbox].open(image)

    async def discard(self, snapshot: Image) -> None:
        await self._backends[snapshot.sandbox].discard(snapshot)


async def _with_either(work: Work, rebuild: bool, native: Backend) -> AsyncGenerator[Any, None]:
    async with AsyncExitStack() as cleanup, aclosing(work(_Either(native, rebuild, cleanup))) as events:
        async for event in events:
            yield event


def _host_auto(work: Work, rebuild: bool) -> Iterator[Any]:
    if _native_obstacle():
        return _host_docker(work, rebuild)
    return host.host(partial(_with_either, work, rebuild), rebuild)


def _auto_obstacle() -> str | None:
    return (native := _native_obstacle()) and docker_obstacle() and f"{native}; and {docker_obstacle()}"


_BACKENDS = {
    AUTO: BackendKind(_host_auto, _auto_obstacle),
    "native": BackendKind(host.host, _native_obstacle),
    "docker": BackendKind(_host_docker, docker_obstacle),
}


def require_backend(name: str) -> BackendKind:
    if name not in _BACKENDS:
        raise UsageError(f"the sandbox {name!r} is not supported: choose {', '.join(_BACKENDS)}")
    if obstacle := _BACKENDS[name].obstacle():
        raise SandboxError(obstacle)
    return _BACKENDS[name]
