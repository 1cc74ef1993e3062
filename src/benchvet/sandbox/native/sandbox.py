"""One sandbox: an overlay of an image, a network, and the containers that run on them."""

import asyncio
import os
import shutil
import signal
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from benchvet.errors import TaskError
from benchvet.sandbox.accounts import find_account
from benchvet.sandbox.native import cgroups, kernel, overlay, processes, spec
from benchvet.sandbox.native.network import Network
from benchvet.sandbox.native.place import NativePlace
from benchvet.sandbox.native.processes import Child
from benchvet.sandbox.native.rootfs import RootFs
from benchvet.sandbox.native.runc import Container
from benchvet.sandbox.native.scratch import Scratch
from benchvet.sandbox.protocol import Change, Image, Place, SandboxError, Setup
from benchvet.sandbox.proxy import proxy_variables

# Docker's own slowness gives a service about this long before the next phase, and tasks rely on it.
_GRACE_SECONDS = 1.0
_MAX_SETTLE_SECONDS = 5.0


class NativeSandbox(NativePlace):
    def __init__(self, scratch: Scratch, image: Image, cleanup: AsyncExitStack) -> None:
        self._scratch, self._image, self._cleanup = scratch, image, cleanup
        self._disk = self._temporary(scratch.disk)
        self._bundle = self._temporary(scratch.memory)
        self._setup = Setup()
        self._first: Child | None = None
        self._containers: list[Container] = []
        self.root = self._mount_image("root", writable=self._disk)

    def _temporary(self, parent: Path) -> Path:
        folder = Path(tempfile.mkdtemp(dir=parent))
        self._cleanup.push_async_callback(asyncio.to_thread, _delete, folder)
        return folder

    def _mount_image(self, name: str, writable: Path | None) -> RootFs:
        target = self._bundle / name
        target.mkdir()
        overlay.mount_overlay(target, self._image.layers, writable)
        self._cleanup.push_async_callback(asyncio.to_thread, kernel.unmount, target)
        return self._cleanup.enter_context(closing(RootFs(target)))

    @cached_property
    def _original(self) -> RootFs:
        return self._mount_image("original", writable=None)

    @cached_property
    def _network(self) -> Network:
        network = Network()
        self._cleanup.push_async_callback(network.aclose)
        return network

    async def start(self, setup: Setup) -> list[str]:
        self._setup = setup
        await self.set_network(setup.network)
        self.root.make_dir(self._image.workdir)
        for folder in setup.anchored:
            self.root.make_dir(folder)
            with self.root.opened(folder) as fd:
                kernel.mount(kernel.fd_path(fd), kernel.fd_path(fd), flags=kernel.MS_BIND)
        (self._bundle / "shm").mkdir()
        kernel.mount("shm", self._bundle / "shm", "tmpfs", data="mode=1777,size=65536k")
        self._cleanup.push_async_callback(asyncio.to_thread, kernel.unmount, self._bundle / "shm")
        if setup.visible_cpus:
            (self._bundle / "cpus").write_text(f"0-{setup.visible_cpus - 1}\n")
        await self._start_first_process()
        return cgroups.unenforced(setup)

    async def _start_first_process(self) -> None:
        entrypoint = self._image.entrypoint
        # An entrypoint gets the arguments that Harbor gives it. Without one, a shell alone is enough.
        args = [*entrypoint, "sh", "-c", "sleep infinity"] if entrypoint else ["/bin/sh", "-c", "read -r _"]
        account = await find_account(self, self._image.user)
        first = spec.process(args, await self._environment(), self._image.workdir, account)
        self._cleanup.callback(self._forget_containers)
        idle, held_open = os.pipe()
        self._cleanup.callback(os.close, held_open)
        log = self._disk / "entrypoint.log"
        with open(idle, "rb"), log.open("ab") as output:
            joined = {"network": self._network.path}
            self._first, _ = await self._run(first, self.root, joined, None if entrypoint else idle, output.fileno())
        self._cleanup.push_async_callback(self._first.kill)
        if entrypoint:
            await self._await_entrypoint(self._first)
            if not self._first.running:
                with closing(RootFs(self._disk)) as disk:
                    said = (disk.read(log.name, 600) or b"").decode(errors="replace").strip()
                raise TaskError(f"the entrypoint exited with {await self._first.wait()}: {said}")

    def _forget_containers(self) -> None:
        for container in self._containers:
            container.forget()

    async def _await_entrypoint(self, first: Child) -> None:
        deadline = time.monotonic() + _MAX_SETTLE_SECONDS
        while first.running and time.monotonic() < deadline:
            with suppress(OSError):
                everyone = [processes.describe(first.pid), *processes.neighbours(first.pid)]
                commands = [Path(f"/proc/{process.pid}/cmdline").read_bytes() for process in everyone]
                if b"sleep\0infinity\0" in commands:
                    if any(b"infinity" not in command for command in commands):
                        await self.settle()
                    return
            await asyncio.sleep(0.01)

    async def _run(
        self, first: dict[str, Any], root: RootFs, joined: dict[str, str], stdin: int | None, output: int
    ) -> tuple[Child, Container]:
        container = Container(self._scratch, self._bundle, self._setup.visible_cpus)
        self._containers.append(container)
        config = spec.container(first, root.path, self._bundle, container.cgroup, self._setup, joined)
        return await container.run(config, stdin, output), container

    def _init(self) -> Child:
        if not (self._first and self._first.running):
            raise SandboxError("the sandbox is not running")
        return self._first

    async def _environment(self) -> dict[str, str]:
        proxies = await proxy_variables(self.tunnel) if self._network.connected else {}
        return {**proxies, **self._image.env, **self._setup.env}

    async def _launch(self, process: dict[str, Any], output: int) -> tuple[Child, Container]:
        return await self._containers[0].exec(process, output), self._containers[0]

    async def set_network(self, enabled: bool) -> None:
        await (self._network.connect() if enabled else self._network.disconnect())

    async def tunnel(self, host: str, port: int) -> int:
        return await self._network.tunnel(host, port)

    def processes(self) -> frozenset[int]:
        return frozenset(process.pid for process in processes.neighbours(self._init().pid))

    async def settle(self) -> None:
        deadline = time.monotonic() + _MAX_SETTLE_SECONDS
        await asyncio.sleep(_GRACE_SECONDS)
        while self._first and time.monotonic() < deadline:
            if not any(process.state in "RD" for process in processes.neighbours(self._first.pid)):
                return
            await asyncio.sleep(0.05)

    async def chown(self, paths: Iterable[str], owner: tuple[int, int]) -> None:
        def chown_all() -> None:
            for path in paths:
                self.root.chown(path, owner)

        await asyncio.to_thread(chown_all)

    async def diff(self) -> list[Change]:
        return await asyncio.to_thread(list, overlay.changes(self._disk / "upper", self._original, self.root))

    async def restore(self, paths: Iterable[str]) -> None:
        for path in paths:
            if entry := self._original.lstat(path):
                self.root.write(replace(entry, content=self._original.read(path, entry.size) or b""))
            else:
                self.root.remove(path)

    async def snapshot(self, keep: Callable[[str], bool] | None = None) -> Image:
        layer = Path(tempfile.mkdtemp(dir=self._scratch.disk, prefix="snapshot"))
        # A running process could tear the copy, or swap a folder for a link to the host while cp walks it.
        paused = {self._first.pid} if self._first and self._first.running else set()
        processes.send(paused, signal.SIGSTOP)
        paused = paused.union(*map(processes.pause_all, paused))
        try:
            await processes.checked(["cp", "-aT", "--reflink=auto", self._disk / "upper", layer])
        finally:
            processes.send(paused, signal.SIGCONT)
        if keep:
            await asyncio.to_thread(overlay.prune, layer, keep)
        return replace(self._image, layers=(*self._image.layers, str(layer)), is_fork=keep is None)

    @asynccontextmanager
    async def shielded(self, private: Sequence[str]) -> AsyncIterator[Place]:
        target = Path(tempfile.mkdtemp(dir=self._bundle))
        kernel.mount(str(self.root.path), target, flags=kernel.MS_BIND)
        self._cleanup.push_async_callback(asyncio.to_thread, kernel.unmount, target)
        with closing(RootFs(target)) as view:
            for folder in private:
                source = Path(tempfile.mkdtemp(dir=self._disk))
                if self._original.children(folder):
                    with self._original.opened(folder) as fd:
                        await processes.checked(["cp", "-aT", f"/proc/{os.getpid()}/fd/{fd}/.", source])
                with view.opened(folder) as fd:
                    kernel.mount(str(source), kernel.fd_path(fd), flags=kernel.MS_BIND)
            yield _ShieldedView(self, view)


class _ShieldedView(NativePlace):
    """Each command is a container with mounts of its own, in the sandbox's other namespaces."""

    shielded_processes = True

    def __init__(self, sandbox: NativeSandbox, root: RootFs) -> None:
        self._sandbox, self.root = sandbox, root

    def _init(self) -> Child:
        return self._sandbox._init()

    async def _environment(self) -> dict[str, str]:
        return await self._sandbox._environment()

    async def _launch(self, process: dict[str, Any], output: int) -> tuple[Child, Container]:
        shared = {"pid": "pid", "ipc": "ipc", "uts": "uts", "network": "net"}
        joined = {kind: f"/proc/{self._init().pid}/ns/{name}" for kind, name in shared.items()}
        return await self._sandbox._run(process, self.root, joined, None, output)


def _delete(folder: Path) -> None:
    # What is nested too deeply for Python goes when the worker sweeps its scratch space.
    with suppress(RecursionError):
        shutil.rmtree(folder, ignore_errors=True)
