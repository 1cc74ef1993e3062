"""Start processes with crun or runc, and clear up after them."""

import asyncio
import itertools
import json
import os
import shutil
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from benchvet.sandbox.native import cgroups
from benchvet.sandbox.native.processes import Child
from benchvet.sandbox.native.scratch import Scratch
from benchvet.sandbox.native.tools import search_path, tool
from benchvet.sandbox.protocol import SandboxError

_WITHOUT_CGROUPS = {"crun": "--cgroup-manager=disabled", "runc": "--rootless=true"}
_numbers = itertools.count()


@cache
def runtime() -> str:
    """crun starts a container in half the time."""
    if (chosen := os.environ.get("BENCHVET_RUNTIME")) in _WITHOUT_CGROUPS:
        return chosen
    return "crun" if shutil.which("crun", path=search_path()) else "runc"


class Container:
    """Each call detaches, so that a process writes straight to its log and no runtime stays in memory."""

    def __init__(self, scratch: Scratch, bundle: Path) -> None:
        self._name = f"{scratch.cgroup}-{next(_numbers)}"
        self._scratch = scratch
        self._folder = bundle / self._name
        self._memory_kills = 0
        self.cgroup = f"/{scratch.cgroup}/{self._name}" if cgroups.controllers() else ""
        self._folder.mkdir(0o700)

    async def run(self, config: Mapping[str, Any], stdin: int | None, output: int) -> Child:
        (self._folder / "config.json").write_text(json.dumps(config))
        return await self._detach(["run", "--no-new-keyring", f"--bundle={self._folder}"], stdin, output)

    async def exec(self, process: Mapping[str, Any], output: int, stdio: int | None) -> Child:
        path = self._folder / f"process{next(_numbers)}.json"
        path.write_text(json.dumps(process))
        # A process that nobody adopts is never reaped, and would keep the sandbox from ending.
        return await asyncio.shield(self._detach(["exec", f"--process={path}"], stdio, output, stdio))

    async def _detach(self, arguments: list[str], stdin: int | None, output: int, stdout: int | None = None) -> Child:
        pid_file, log = (self._folder / f"{next(_numbers)}.{kind}" for kind in ("pid", "log"))
        argv = [tool(runtime()), f"--root={self._scratch.runtime_root}", f"--log={log}", "--log-format=json"]
        argv += [] if self.cgroup else [_WITHOUT_CGROUPS[runtime()]]
        argv += [*arguments, "--detach", f"--pid-file={pid_file}", self._name]
        streams = {"stdout": stdout or output, "stderr": output} | ({} if stdin is None else {"stdin": stdin})
        if await Child.spawn(argv, env={"PATH": search_path(), "GOMAXPROCS": "1"}, **streams).wait():
            lines = log.read_text().splitlines() if log.exists() else []
            raise SandboxError(json.loads(lines[-1])["msg"] if lines else f"{runtime()} failed and gave no reason")
        return Child(int(pid_file.read_text()))

    def new_memory_kills(self) -> bool:
        known, self._memory_kills = self._memory_kills, cgroups.memory_kills(self.cgroup)
        return self._memory_kills > known

    def forget(self) -> None:
        """What the runtime's `delete` does once the processes are gone, without the cost of starting it."""
        cgroups.remove(cgroups.folders(self.cgroup))
        shutil.rmtree(self._scratch.runtime_root / self._name, ignore_errors=True)
