"""One sandbox on a Docker engine."""

import asyncio
import posixpath
import secrets
import stat
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from functools import partial

from benchvet.errors import TaskError
from benchvet.once import Once
from benchvet.sandbox import settling
from benchvet.sandbox.docker.containers import Containers
from benchvet.sandbox.docker.link import Link
from benchvet.sandbox.docker.originals import Originals
from benchvet.sandbox.docker.place import DockerPlace, entry_from
from benchvet.sandbox.protocol import Change, Command, Entry, Image, Place, Setup
from benchvet.sandbox.proxy import proxy_variables
from benchvet.sandbox.transfer import copied
from benchvet.tasks.compose import MAIN

_CPU_PERIOD = 100_000
_ENTRYPOINT_LOG = "/dev/entrypoint.log"


class DockerSandbox(DockerPlace):
    def __init__(self, containers: Containers, originals: Originals, link: Link) -> None:
        super().__init__(link, self._variables)
        self._containers, self._originals, self._image, self._setup = containers, originals, containers.image, Setup()
        self._once = Once()

    async def _variables(self) -> Mapping[str, str]:
        proxies = await proxy_variables(self.tunnel, self._image.services) if self._containers.is_online else {}
        return {**proxies, **self._image.env, **self._setup.env}

    async def start(self, setup: Setup) -> list[str]:
        self._setup, self.cpus = setup, setup.visible_cpus
        await self._make_folders([self._image.workdir, *setup.anchored])
        await asyncio.gather(self._limit(setup), self.set_network(setup.network))
        compose = self._image.compose if self._image.services else None
        earlier = compose.needed_by(MAIN) if compose else []
        if compose:
            await self._containers.start_services(earlier)
        if self._image.starts_something:
            await self._run_entrypoint()
        if compose:
            await self._containers.start_services([name for name in self._image.services if name not in earlier])
        return ["storage_mb"] * bool(setup.storage_mb)

    async def _make_folders(self, folders: Iterable[str]) -> None:
        await self.put([Entry(folder, stat.S_IFDIR | 0o755) for folder in folders if not await self.stat(folder)])

    async def _limit(self, setup: Setup) -> None:
        limits = {"cpu_period": _CPU_PERIOD, "cpu_quota": int(setup.cpus * _CPU_PERIOD)} if setup.cpus else {}
        if setup.memory_mb:
            limits |= {"mem_limit": setup.memory_mb << 20, "memswap_limit": 2 * setup.memory_mb << 20}
        if limits:
            await self._containers.engine.call("update_container", self._containers.ids[MAIN], **limits)

    async def _run_entrypoint(self) -> None:
        image = self._image
        pid = await self.launch(
            [*image.entrypoint, *image.command], Command("", _ENTRYPOINT_LOG, image.user, image.workdir)
        )
        await settling.await_handover(self.table)
        if pid not in await self.processes():
            said = (await self.get(_ENTRYPOINT_LOG, 600) or b"").decode(errors="replace").strip()
            raise TaskError(f"the entrypoint exited with {await self.link.ending(pid)}: {said}")

    async def set_network(self, enabled: bool) -> None:
        if not enabled:
            self.link.close_tunnels()
        await self._containers.set_online(enabled)

    async def tunnel(self, host: str, port: int) -> int:
        return await self.link.tunnel(host, port)

    async def processes(self) -> frozenset[int]:
        return frozenset(process.pid for process in await self.table())

    async def has_only_files(self) -> bool:
        return False

    async def room(self) -> tuple[int, int]:
        free, total = await self.link.call("room")
        return free, total

    async def written(self) -> int:
        found = await self._containers.engine.call("containers", size=True, filters={"id": self._containers.ids[MAIN]})
        return sum(container.get("SizeRw", 0) for container in found)

    async def settle(self) -> None:
        await settling.settle(self.table)

    async def service(self, name: str) -> Place:
        if name not in self._image.services:
            raise TaskError(f"the task has no service {name!r}")

        async def variables() -> Mapping[str, str]:
            return self._image.services[name].env

        return DockerPlace(await self._once(name, partial(self._containers.visit, name)), variables)

    async def chown(self, paths: Iterable[str], owner: tuple[int, int]) -> None:
        await self.link.call("chown", list(paths), owner)

    async def watch(self, folders: Iterable[str]) -> None:
        await self.link.call("watch", list(folders))

    async def opened(self) -> list[str] | None:
        paths: list[str] | None = await self.link.call("opened")
        return paths

    async def diff(self) -> list[Change]:
        changes, level = [], {"/": True}
        async with self._originals.of(self._image) as original:
            while folders := list(level):
                existing = [folder for folder in folders if level[folder]]
                before, level = dict(zip(existing, await original.children(existing), strict=True)), {}
                for folder, listing in zip(folders, await self.link.call("children", folders), strict=True):
                    old, now = before.get(folder, {}), {listed[0] for listed, _ in listing}
                    changes += [Change("deleted", entry) for path, entry in old.items() if path not in now]
                    for entry in (
                        entry_from(listed) for listed, is_fresh in listing if is_fresh or listed[0] not in old
                    ):
                        previous = old.get(entry.path)
                        if entry.is_dir:
                            level[entry.path] = bool(previous and previous.is_dir)
                        changes += filter(None, [Change.between(previous, entry)])
        return changes

    @asynccontextmanager
    async def original(self) -> AsyncIterator[Place]:
        async with self._originals.of(self._image) as original:
            yield original.place

    async def restore(self, paths: Iterable[str]) -> None:
        async with self._originals.of(self._image) as original:
            for path in paths:
                (siblings,) = await original.children([posixpath.dirname(path)])
                if not (entry := siblings.get(path)) or entry.is_dir:
                    await self.remove([path])
                if entry:
                    await self.put([entry] if entry.link else await copied(original.place, path, path))

    async def _commit(self) -> Image:
        made = await self._containers.engine.call("commit", self._containers.ids[MAIN])
        return replace(self._image, layers=(made["Id"], *self._image.layers[1:]))

    async def snapshot(self, keep: Callable[[str], bool] | None = None) -> Image:
        whole = await self._commit()
        if not keep:
            return whole
        changes = await self.diff()
        needed = {path for change in changes if keep(change.entry.path) for path in _with_parents(change.entry.path)}
        unwanted = {c.entry.path for c in changes if not (c.entry.is_dir and c.kind == "modified")} - needed
        async with AsyncExitStack() as cleanup:
            copy = Containers(self._containers.engine, replace(whole, compose=None, gpus=0), cleanup)
            link = await copy.start_main(online=False)
            copy.image = self._image
            pruned = DockerSandbox(copy, self._originals, link)
            await pruned.restore(path for path in unwanted if posixpath.dirname(path) not in unwanted)
            return await pruned._commit()

    @asynccontextmanager
    async def shielded(self, private: Sequence[str]) -> AsyncIterator[Place]:
        """With no process left there is nothing to shield from, and the folders are only reset."""
        view = DockerPlace(self.link, self._variables, self.cpus, is_shielded=True)
        anchored = list(dict.fromkeys([*self._setup.anchored, *private]))
        if await self.processes():
            await self.remove(
                [folder for folder in anchored if (entry := await self.stat(folder)) and entry.path != folder]
            )
            await self._make_folders(anchored)
            order = {
                "address": secrets.token_hex(8),
                "proof": secrets.token_hex(16),
                "private": private,
                "anchored": anchored,
            }
            await self.link.call("expect_view", order["address"])
            await self._containers.run_shield(order)
            view.view = await self.link.call("take_view", order["address"], order["proof"])
        else:
            await self.remove(private)
            await self._make_folders(private)
        async with self._originals.of(self._image) as original:
            for folder in private:
                await view.put(await copied(original.place, folder, folder))
        yield view


def _with_parents(path: str) -> list[str]:
    return [path, *_with_parents(posixpath.dirname(path))] if path != "/" else []
