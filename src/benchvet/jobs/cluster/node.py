"""A job's share of one machine of a cluster. It runs units as a local job does, on copies of the driver's files."""

import asyncio
import itertools
import json
import os
import pickle
import shutil
import stat
import threading
import uuid
from collections.abc import AsyncGenerator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from benchvet.agents.trajectory import LINES
from benchvet.cache import cache_dir
from benchvet.jobs.cluster.archives import Archive, Loan, unpack
from benchvet.jobs.plan import Unit
from benchvet.jobs.scheduler import Context, Executor, Finished
from benchvet.jobs.slots import Slots
from benchvet.jobs.store import Job
from benchvet.options.common import Options
from benchvet.options.machine import default_concurrency
from benchvet.sandbox.backends import require_backend
from benchvet.sandbox.protocol import Backend, SandboxError
from benchvet.tasks.files import walk
from benchvet.trials.redaction import Secrets


class Node:
    """A Ray actor. The driver's paths are mirrored under one folder, which results never name."""

    def __init__(self) -> None:
        (jobs := cache_dir() / "cluster/jobs").mkdir(parents=True, exist_ok=True)
        self._root = jobs / uuid.uuid4().hex
        self._owned = FileLock(f"{self._root}.lock", thread_local=False)
        self._owned.acquire()
        for other in jobs.glob("*/"):
            with suppress(Timeout), FileLock(f"{other}.lock", blocking=False):
                shutil.rmtree(other, ignore_errors=True)
                os.unlink(f"{other}.lock")
        (self._root / ".inbox").mkdir(parents=True)
        self._waiting: dict[str, Future[Finished]] = {}
        self._origins, self._numbers = {str(self._root): ""}, itertools.count()

    def _mirrored(self, path: str | Path) -> Path:
        return self._root / str(path).lstrip("/")

    def _place_of(self, loan: Loan) -> Path:
        return cache_dir() / "cluster/loans" / loan.version / loan.path.name

    async def lacks(self, loans: Sequence[Loan], options: Options, release: str) -> list[Loan]:
        if version("benchvet") != release:
            raise SandboxError(f"it has benchvet {version('benchvet')}, and the driver {release}")
        require_backend(options.sandbox)
        return [loan for loan in loans if not self._place_of(loan).exists()]

    async def borrow(self, loan: Loan, archive: Archive) -> None:
        await asyncio.to_thread(unpack, archive, draft := self._root / ".loan")
        self._place_of(loan).parent.mkdir(parents=True, exist_ok=True)
        with suppress(OSError):
            draft.rename(self._place_of(loan))

    async def start(
        self,
        job: Job,
        options: Options,
        executor: "partial[Any]",
        loans: Sequence[Loan],
        secrets: Mapping[str, str],
        shares: tuple[float, int | None],
    ) -> int:
        """`shares` are its processors and graders. Returns how many units it takes at once."""
        os.environ.update(secrets)
        self._origins |= {str(self._place_of(loan)): str(loan.path) for loan in loans}
        own = options.with_files({loan.path: self._place_of(loan) for loan in loans}).changed(ray=None)
        own = own.changed(concurrency=min(options.concurrency, default_concurrency(shares[0])))
        moved = partial(executor.func, *(own if isinstance(each, Options) else each for each in executor.args))
        self._job = local = replace(job, folder=self._mirrored(job.folder))
        work = partial(_serve, self._root / ".inbox", local, moved, own.concurrency, shares[1], own.secrets())
        threading.Thread(target=self._listen, args=(own, work), daemon=True).start()
        return own.concurrency + (shares[1] or 0)

    def _listen(self, options: Options, work: Any) -> None:
        try:
            for unit_id, finished in options.host(work):
                self._waiting.pop(unit_id).set_result(finished)
        finally:
            # The driver takes this as any other loss of a worker.
            os._exit(1)

    def _post(self, message: Unit | str) -> None:
        (draft := self._root / ".message").write_bytes(pickle.dumps(message))
        draft.rename(self._root / ".inbox" / f"{next(self._numbers):012}")

    async def receive(self, path: str, archive: Archive) -> None:
        await asyncio.to_thread(unpack, archive, self._mirrored(path))

    async def release(self, path: str) -> None:
        self._post(str(self._mirrored(path)))

    async def artifacts(self, unit: Unit) -> list[tuple[str, int]]:
        """The names and sizes of the files that a finished unit has written by itself."""
        draft = self._job.draft_folder(unit)
        files = [(name, status) for name, status in walk(draft) if name != LINES] if draft.exists() else []
        return [(name, status.st_size) for name, status in files if stat.S_ISREG(status.st_mode)]

    async def piece(self, unit: Unit, name: str, offset: int, size: int) -> bytes:
        with (self._job.draft_folder(unit) / name).open("rb") as file:
            return os.pread(file.fileno(), size, offset)

    async def forget(self, unit: Unit) -> None:
        shutil.rmtree(self._job.draft_folder(unit), ignore_errors=True)

    async def run(self, unit: Unit) -> Finished:
        waiting = self._waiting[unit.id] = Future()
        self._post(unit.changed(path=str(self._mirrored(unit.path))))
        finished = await asyncio.wrap_future(waiting)
        assert finished.result
        text = finished.result.to_json().decode()
        for here, there in self._origins.items():
            text = text.replace(_in_json(here), _in_json(there))
        return replace(finished, result=type(finished.result).model_validate_json(text))


def _in_json(path: str) -> str:
    return json.dumps(path, ensure_ascii=False)[1:-1]


async def _serve(
    inbox: Path, job: Job, executor: Executor, concurrency: int, graders: int | None, secrets: Secrets, backend: Backend
) -> AsyncGenerator[tuple[str, Finished], None]:
    """It may run in another process, so its orders come as files: a unit to run, or a task to let go."""
    context = Context(job, backend, Slots(concurrency), Slots(graders) if graders else None)
    running: dict[asyncio.Future[Any], Unit | None] = {}
    try:
        while True:
            for file in sorted(inbox.iterdir()):
                order = pickle.loads(file.read_bytes())
                file.unlink()
                if isinstance(order, Unit):
                    running[asyncio.ensure_future(executor(order, context))] = order
                else:
                    running[asyncio.ensure_future(_let_go(context, order))] = None
            await asyncio.sleep(0.01)
            for ended in [task for task in running if task.done()]:
                if unit := running.pop(ended):
                    yield unit.id, ended.result().without(secrets)
    finally:
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)
        await asyncio.gather(*(scope.aclose() for scope in context.scopes.values()))


async def _let_go(context: Context, path: str) -> None:
    if scope := context.scopes.pop(path, None):
        await scope.aclose()
    await asyncio.to_thread(shutil.rmtree, path, ignore_errors=True)
