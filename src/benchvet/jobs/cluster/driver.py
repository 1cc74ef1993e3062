"""Hand a job's units to the nodes of a Ray cluster. Only the driver stores anything."""

import asyncio
import logging
import os
import time
from collections.abc import Iterator
from contextlib import AsyncExitStack, ExitStack, aclosing, nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from benchvet.errors import UsageError
from benchvet.jobs.cluster.archives import Loan, pack
from benchvet.jobs.cluster.node import Node
from benchvet.jobs.plan import Unit
from benchvet.jobs.scheduler import Context, Executor, Finished, Progress, work_through
from benchvet.jobs.store import Job
from benchvet.once import Once
from benchvet.options.common import Options
from benchvet.sandbox.inline import host_inline
from benchvet.sandbox.protocol import SandboxError

if not find_spec("ray"):
    raise UsageError("--ray needs Ray: pip install 'benchvet[ray]'")
os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

_TRIES, _SECONDS_BETWEEN_LOOKS, _SECONDS_TO_START = 3, 5, 120
# More trials of one task than this are worth another node's build.
_TRIALS_TOGETHER = 16
_PIECE = 8 << 20


@dataclass(eq=False)
class _Worker:
    node: str
    actor: Any
    capacity: int
    turns: asyncio.Semaphore
    assigned: int = 0


@dataclass
class _Cluster:
    job: Job
    options: Options
    executor: Executor
    graders: int | None
    workers: dict[str, _Worker] = field(default_factory=dict)
    unfit: dict[str, str] = field(default_factory=dict)
    _homes: dict[tuple[str, int], _Worker] = field(default_factory=dict)
    _looking: asyncio.Lock = field(default_factory=asyncio.Lock)
    _looked_at: float = float("-inf")
    _once: Once = field(default_factory=Once)

    async def look_for_nodes(self) -> None:
        """Also finds those that have joined, and gives a new worker to a node that has lost its own."""
        async with self._looking:
            if not self.workers or time.monotonic() > self._looked_at + _SECONDS_BETWEEN_LOOKS:
                nodes = [node for node in await asyncio.to_thread(ray.nodes) if node["Alive"]]
                fresh = [node for node in nodes if node["NodeID"] not in self.workers.keys() | self.unfit.keys()]
                await asyncio.gather(*(self._hire(node) for node in fresh if node["Resources"].get("CPU")))
                self._looked_at = time.monotonic()
        if not self.workers:
            why = "; ".join(dict.fromkeys(self.unfit.values())) or "none has a processor"
            raise SandboxError(f"no node of the cluster can run sandboxes: {why}")

    async def _hire(self, node: dict[str, Any]) -> None:
        options, loans = self.options, [Loan.of(path) for path in self.options.own_files()]
        here = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
        actor: Any = ray.remote(Node).options(num_cpus=0, scheduling_strategy=here, max_concurrency=10_000).remote()
        # Keys go as a call's arguments. Ray stores and shows a runtime environment, and an actor's own arguments.
        secrets = {name: os.environ[name] for name in options.needed_variables() if name in os.environ}
        job = replace(self.job, plan=self.job.plan.changed(units=[], screening=None))
        try:
            for loan in await asyncio.wait_for(
                actor.lacks.remote(loans, options, version("benchvet")), _SECONDS_TO_START
            ):
                (archive,) = await self._once(loan, partial(asyncio.to_thread, _shared, loan))
                await actor.borrow.remote(loan, archive)
            shares = node["Resources"]["CPU"], self.graders
            capacity = await actor.start.remote(job, options, self.executor, loans, secrets, shares)
            self.workers[node["NodeID"]] = _Worker(node["NodeID"], actor, capacity, asyncio.Semaphore(capacity))
        except (RayError, TimeoutError) as error:
            why = self.unfit[node["NodeID"]] = " ".join(str(getattr(error, "cause", error)).split())[-300:] or "silent"
            logging.getLogger("benchvet").warning("The node %s is left out: %s", node["NodeManagerAddress"], why)

    async def run(self, unit: Unit, context: Context) -> Finished:
        key, scope = (unit.path, (unit.attempt - 1) // _TRIALS_TOGETHER), context.scopes[unit.path]
        scope.callback(self._homes.pop, key, None)
        for _ in range(_TRIES):
            try:
                await self.look_for_nodes()
            except SandboxError as error:
                return Finished(None, {}, str(error))
            if key not in self._homes or self.workers.get(self._homes[key].node) is not self._homes[key]:
                self._homes[key] = min(self.workers.values(), key=lambda worker: worker.assigned / worker.capacity)
            worker = self._homes[key]
            worker.assigned += 1
            try:
                await scope.once(worker, partial(_send_task, worker, unit.path, scope))
                async with worker.turns:
                    finished: Finished = await worker.actor.run.remote(unit)
                await _fetch_artifacts(worker, unit, self.job.draft_folder(unit))
                return finished
            except RayError:
                if self.workers.get(worker.node) is worker:
                    ray.kill(self.workers.pop(worker.node).actor)
            finally:
                worker.assigned -= 1
        return Finished(None, {}, f"{_TRIES} workers were lost while they ran {unit.id}")

    async def work(self, backend: Any) -> Any:
        await self.look_for_nodes()
        # Twice what the nodes take, so that each always has its next unit at hand.
        window = min(self.options.concurrency, 2 * sum(worker.capacity for worker in self.workers.values()))
        try:
            async with aclosing(
                work_through(self.job, self.run, window, None, self.options.secrets(), backend)
            ) as events:
                async for event in events:
                    yield event
        finally:
            for worker in self.workers.values():
                ray.kill(worker.actor)


async def _fetch_artifacts(worker: _Worker, unit: Unit, draft: Path) -> None:
    for name, size in await worker.actor.artifacts.remote(unit):
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        with (draft / name).open("wb") as file:
            for offset in range(0, size, _PIECE):
                file.write(await worker.actor.piece.remote(unit, name, offset, _PIECE))
    await worker.actor.forget.remote(unit)


def _shared(loan: Loan) -> list[Any]:
    return [ray.put(pack(loan.path))]


async def _send_task(worker: _Worker, path: str, scope: AsyncExitStack) -> None:
    # The node says what is wrong with a task that can't be read.
    with suppress(OSError):
        await worker.actor.receive.remote(path, await asyncio.to_thread(pack, Path(path)))
    scope.callback(worker.actor.release.remote, path)


def spread(job: Job, options: Options, executor: Executor, graders: int | None) -> Iterator[Progress]:
    with ExitStack() as connection:
        if not ray.is_initialized():
            try:
                ray.init(options.ray, logging_level=logging.ERROR, log_to_driver=False)
            except (ConnectionError, ValueError, RuntimeError) as error:
                raise SandboxError(f"no Ray cluster answers at {options.ray}: {error}") from None
            connection.callback(ray.shutdown)
        yield from host_inline(_Cluster(job, options, executor, graders).work, nullcontext)
