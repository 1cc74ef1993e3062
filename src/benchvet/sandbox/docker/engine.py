"""One job's use of a Docker engine. All that it makes is labelled, and only that is ever removed."""

import asyncio
import hashlib
import os
import shutil
import socket
import uuid
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from functools import cache, partial
from typing import Any

import docker
import requests
from filelock import FileLock, Timeout

from benchvet.cache import cache_dir
from benchvet.once import Once
from benchvet.sandbox.protocol import SandboxError, architecture_of

OWNER, JOB = "benchvet.owner", "benchvet.job"
_THREADS = 64


def connect(timeout: float | None = None) -> Any:
    try:
        return docker.from_env(timeout=timeout, max_pool_size=_THREADS).api
    except (docker.errors.DockerException, requests.RequestException) as error:
        raise SandboxError(f"no Docker engine answers: {str(error)[:200]}") from None


@cache
def owner() -> str:
    """Several machines and users may share an engine, and each can tell only its own jobs to be dead."""
    return hashlib.sha256(f"{socket.gethostname()} {cache_dir()}".encode()).hexdigest()[:12]


class Engine:
    def __init__(self) -> None:
        self.api, self.job = connect(), uuid.uuid4().hex[:12]
        self.architecture = architecture_of(self.api.version()["Arch"])
        self.labels = {OWNER: owner(), JOB: self.job}
        self.once = Once()
        address = f"{self.api.base_url} {os.environ.get('DOCKER_HOST')}"
        self.folder = cache_dir() / "docker-jobs" / hashlib.sha256(address.encode()).hexdigest()[:12]
        """What this machine knows of this engine."""
        self._threads = ThreadPoolExecutor(_THREADS)

    async def call(self, method: str | Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        function = getattr(self.api, method) if isinstance(method, str) else method
        try:
            return await asyncio.get_running_loop().run_in_executor(
                self._threads, partial(function, *arguments, **options)
            )
        except (docker.errors.DockerException, requests.RequestException) as error:
            raise SandboxError(f"Docker: {getattr(error, 'explanation', None) or error}") from error

    async def cli(
        self,
        words: Sequence[str],
        given: bytes = b"",
        timeout: float | None = None,
        env: Mapping[str, str] | None = None,
    ) -> tuple[int | None, str]:
        """Builds and Compose have no API. Gives the exit code, or None after a time-out, and the output."""
        if not (program := shutil.which("docker")):
            raise SandboxError("the docker command is not installed")
        kept = ("DOCKER_", "BUILDX_", "PATH", "HOME", "SSH_AUTH_SOCK", "XDG_", "SSL_CERT", "TMPDIR")
        variables = {name: value for name, value in os.environ.items() if name.startswith(kept)} | dict(env or {})
        pipe, output = asyncio.subprocess.PIPE, bytearray()
        child = await asyncio.create_subprocess_exec(
            program, *words, stdin=pipe, stdout=pipe, stderr=asyncio.subprocess.STDOUT, env=variables
        )
        assert child.stdin
        assert child.stdout
        try:
            child.stdin.write(given)
            child.stdin.close()
            async with asyncio.timeout(timeout):
                while chunk := await child.stdout.read(1 << 16):
                    output = output[-(8 << 20) :] + chunk
                return await child.wait(), output.decode(errors="replace")
        except TimeoutError:
            return None, output.decode(errors="replace")
        finally:
            if child.returncode is None:
                child.terminate()
                await child.wait()

    async def network(self) -> str:
        """The job's way out. Its sandboxes can't reach each other on it."""

        async def create() -> str:
            options = {"com.docker.network.bridge.enable_icc": "false"}
            await self.call("create_network", name := f"benchvet-{self.job}", options=options, labels=self.labels)
            return name

        return await self.once("network", create)

    def remove_job(self, job: str) -> None:
        api, mine = self.api, {"label": [f"{OWNER}={owner()}", f"{JOB}={job}"]}
        steps: list[Callable[[], Any]] = [
            *(
                partial(api.remove_container, c["Id"], v=True, force=True)
                for c in api.containers(all=True, filters=mine)
            ),
            *(partial(api.remove_network, network["Id"]) for network in api.networks(filters=mine)),
            *(partial(api.remove_volume, volume["Name"]) for volume in api.volumes(filters=mine)["Volumes"] or ()),
            *(partial(api.remove_image, image["Id"], force=True) for image in api.images(all=True, filters=mine)),
        ]
        for step in steps:
            with suppress(docker.errors.APIError):
                step()


@asynccontextmanager
async def open_engine() -> AsyncIterator[Engine]:
    """A job holds a lock for as long as it lives, so the next one can clear up after a killed one."""
    engine = await asyncio.to_thread(Engine)
    locks = engine.folder
    locks.mkdir(parents=True, exist_ok=True)
    with FileLock(locks / f"{engine.job}.lock"):
        for mark in locks.glob("*.job"):
            with suppress(Timeout), FileLock(mark.with_suffix(".lock"), blocking=False):
                await engine.call(engine.remove_job, mark.stem)
                mark.unlink(missing_ok=True)
                mark.with_suffix(".lock").unlink(missing_ok=True)
        (mark := locks / f"{engine.job}.job").touch()
        try:
            yield engine
        finally:
            await engine.call(engine.remove_job, engine.job)
            mark.unlink()
            mark.with_suffix(".lock").unlink(missing_ok=True)
