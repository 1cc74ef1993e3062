"""The kinds of sandbox, by the name that `--sandbox` takes."""

import shutil
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from benchvet.cache import make_cache
from benchvet.errors import UsageError
from benchvet.once import Once
from benchvet.sandbox.image_cache import try_lock
from benchvet.sandbox.inline import host_inline
from benchvet.sandbox.native import doctor, host
from benchvet.sandbox.protocol import Backend, Caching, Image, Recipe, Sandbox, SandboxError, StoredImage, Work

AUTO = "auto"
IN_USE = "in-use.lock"


@dataclass(frozen=True)
class BackendKind:
    run: Callable[[Work, Caching], Iterator[Any]]
    obstacle: Callable[[], str | None]
    """Why it can't work on this machine."""

    def host(self, work: Work, caching: Caching) -> Iterator[Any]:
        with try_lock(make_cache() / IN_USE, shared=True):
            yield from self.run(work, caching)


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


def _open_docker(caching: Caching) -> AbstractAsyncContextManager[Backend]:
    from benchvet.sandbox.docker.backend import open_backend

    return open_backend(caching)


def _host_docker(work: Work, caching: Caching) -> Iterator[Any]:
    return host_inline(work, partial(_open_docker, caching))


class _Either:
    """The native sandbox, and Docker for the tasks that need it."""

    def __init__(self, native: Backend, caching: Caching, cleanup: AsyncExitStack) -> None:
        self._backends, self._caching, self._cleanup, self._once = {"native": native}, caching, cleanup, Once()

    @asynccontextmanager
    async def image(self, recipe: Recipe) -> AsyncIterator[Image]:
        if recipe.needs_docker:
            opening = self._once("docker", lambda: self._cleanup.enter_async_context(_open_docker(self._caching)))
            self._backends["docker"] = await opening
        async with self._backends["docker" if recipe.needs_docker else "native"].image(recipe) as image:
            yield image

    async def stored(self) -> list[StoredImage]:
        return [image for backend in self._backends.values() for image in await backend.stored()]

    async def trim(self) -> None:
        for backend in self._backends.values():
            await backend.trim()

    async def lend(self, image: Image, tree: Path) -> Image:
        return await self._backends[image.sandbox].lend(image, tree)

    def kept(self, image: Image, *more: Any) -> AbstractAsyncContextManager[Path | None]:
        return self._backends[image.sandbox].kept(image, *more)

    def open(self, image: Image) -> AbstractAsyncContextManager[Sandbox]:
        return self._backends[image.sandbox].open(image)

    async def discard(self, snapshot: Image) -> None:
        await self._backends[snapshot.sandbox].discard(snapshot)


async def _with_either(work: Work, caching: Caching, native: Backend) -> AsyncGenerator[Any, None]:
    async with AsyncExitStack() as cleanup, aclosing(work(_Either(native, caching, cleanup))) as events:
        async for event in events:
            yield event


def _host_auto(work: Work, caching: Caching) -> Iterator[Any]:
    if _native_obstacle():
        return _host_docker(work, caching)
    return host.host(partial(_with_either, work, caching), caching)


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
    make_cache()
    if obstacle := _BACKENDS[name].obstacle():
        raise SandboxError(obstacle)
    return _BACKENDS[name]


def examine() -> list[doctor.Capability]:
    """With an engine at hand, nothing that the native sandbox needs is required."""
    obstacle = docker_obstacle() or (None if shutil.which("docker") else "the docker command is not installed")
    fix = obstacle and "install Docker with its Compose and Buildx plugins, or set DOCKER_HOST"
    purpose = "Compose services, GPUs, and machines with no native sandbox"
    docker = doctor.Capability(name="Docker", available=not obstacle, required=False, purpose=purpose, fix=fix)
    return [*(each.changed(required=each.required and bool(obstacle)) for each in doctor.examine()), docker]
