"""One sandbox: an overlay of an image, and the machine that runs on it."""

import asyncio
import os
import shutil
import tempfile
import uuid
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing, nullcontext, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from benchvet.sandbox import settling
from benchvet.sandbox.accounts import find_account
from benchvet.sandbox.linux import kernel
from benchvet.sandbox.linux.rootfs import RootFs
from benchvet.sandbox.linux.watching import OpenWatch
from benchvet.sandbox.native import cgroups, overlay, processes
from benchvet.sandbox.native.machine import Machine
from benchvet.sandbox.native.place import NativePlace
from benchvet.sandbox.native.scratch import Scratch
from benchvet.sandbox.protocol import Change, Image, Place, SandboxError, Setup


class NativeSandbox(NativePlace):
    def __init__(self, scratch: Scratch, image: Image, cleanup: AsyncExitStack) -> None:
        self._scratch, self._image, self._cleanup = scratch, image, cleanup
        name, self._mounts = uuid.uuid4().hex[:12], list[Path]()
        self._disk, self._bundle = scratch.disk / name, scratch.memory / name
        cleanup.push_async_callback(asyncio.to_thread, self._dismantle)
        self._watch: OpenWatch | None = None
        self._disk.mkdir(0o700)
        self._bundle.mkdir(0o700)
        super().__init__(self._mount_image("root", writable=self._disk), None)

    def _dismantle(self) -> None:
        for target in reversed(self._mounts):
            kernel.unmount(target)
        for folder in (self._bundle, self._disk):
            # What is nested too deeply for Python goes when the worker sweeps its scratch space.
            with suppress(RecursionError):
                shutil.rmtree(folder, ignore_errors=True)

    def _mount_image(self, name: str, writable: Path | None) -> RootFs:
        target = self._bundle / name
        target.mkdir()
        overlay.mount_overlay(target, self._image.layers, writable)
        self._mounts.append(target)
        return self._cleanup.enter_context(closing(RootFs(target)))

    @cached_property
    def _original(self) -> RootFs:
        return self._mount_image("original", writable=None)

    async def start(self, setup: Setup) -> list[str]:
        self.root.make_dir(self._image.workdir)
        for folder in setup.anchored:
            self.root.make_dir(folder)
            with self.root.opened(folder) as fd:
                kernel.mount(kernel.fd_path(fd), kernel.fd_path(fd), flags=kernel.MS_BIND)
        (self._bundle / "shm").mkdir()
        kernel.mount("shm", self._bundle / "shm", "tmpfs", data="mode=1777,size=65536k")
        self._mounts.append(self._bundle / "shm")
        if setup.visible_cpus:
            (self._bundle / "cpus").write_text(f"0-{setup.visible_cpus - 1}\n")
        self._started = Machine(self._scratch, self._bundle, self.root, self._image, setup, self._cleanup)
        await self.set_network(setup.network)
        if self._image.starts_something:
            await self.machine.run_entrypoint(await find_account(self, self._image.user), self._disk / "entrypoint.log")
        return cgroups.unenforced(setup)

    async def set_network(self, enabled: bool) -> None:
        await (self.machine.network.connect() if enabled else self.machine.network.disconnect())

    async def tunnel(self, host: str, port: int) -> int:
        return await self.machine.network.tunnel(host, port)

    async def processes(self) -> frozenset[int]:
        return self.machine.processes()

    async def has_only_files(self) -> bool:
        return not os.listdir(self._bundle / "shm")

    async def room(self) -> tuple[int, int]:
        usage = shutil.disk_usage(self._disk)
        return usage.free, usage.total

    async def written(self) -> int:
        return await processes.bytes_under(self._disk, self._bundle)

    async def settle(self) -> None:
        await settling.settle(self.machine.table)

    async def service(self, name: str) -> Place:
        raise SandboxError(f"the native sandbox has no service {name!r}")

    async def chown(self, paths: Iterable[str], owner: tuple[int, int]) -> None:
        def chown_all() -> None:
            for path in paths:
                self.root.chown(path, owner)

        await asyncio.to_thread(chown_all)

    async def watch(self, folders: Iterable[str]) -> None:
        self._watch = await asyncio.to_thread(OpenWatch, self.root, folders)
        self._cleanup.push_async_callback(asyncio.to_thread, self._watch.close)

    async def opened(self) -> list[str] | None:
        return self._watch.opened() if self._watch else None

    async def diff(self) -> list[Change]:
        return await asyncio.to_thread(list, overlay.changes(self._disk / "upper", self._original, self.root))

    @asynccontextmanager
    async def original(self) -> AsyncIterator[Place]:
        yield NativePlace(self._original, None)

    async def restore(self, paths: Iterable[str]) -> None:
        for path in paths:
            if entry := self._original.lstat(path):
                self.root.write(replace(entry, content=self._original.read(path, entry.size) or b""))
            else:
                self.root.remove(path)

    async def snapshot(self, keep: Callable[[str], bool] | None = None) -> Image:
        layer = Path(tempfile.mkdtemp(dir=self._scratch.disk, prefix="snapshot"))
        # A running process could tear the copy, or swap a folder for a link to the host while cp walks it.
        with self._started.paused() if self._started else nullcontext():
            await processes.checked(["cp", "-aT", "--reflink=auto", self._disk / "upper", layer])
        if keep:
            await asyncio.to_thread(overlay.prune, layer, keep)
        return replace(self._image, layers=(*self._image.layers, str(layer)))

    @asynccontextmanager
    async def shielded(self, private: Sequence[str]) -> AsyncIterator[Place]:
        target = Path(tempfile.mkdtemp(dir=self._bundle))
        kernel.mount(str(self.root.path), target, flags=kernel.MS_BIND)
        self._mounts.append(target)
        with closing(RootFs(target)) as view:
            for folder in private:
                source = Path(tempfile.mkdtemp(dir=self._disk))
                if self._original.children(folder):
                    with self._original.opened(folder) as fd:
                        await processes.checked(["cp", "-aT", f"/proc/{os.getpid()}/fd/{fd}/.", source])
                with view.opened(folder) as fd:
                    kernel.mount(str(source), kernel.fd_path(fd), flags=kernel.MS_BIND)
            yield NativePlace(view, self.machine)
