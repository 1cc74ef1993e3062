"""Warm grading: on top of the kept installs, keep what else a verifier installs or compiles when it grades nop.

It is a shortcut for searching. It never decides an agent's score or proves a finding.
"""

import re
import stat
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from benchvet.agents.scripted import Script, nop
from benchvet.sandbox.protocol import Backend, Entry, Image, Place, Sandbox
from benchvet.tasks.model import SOLUTION_SCRIPT, TEST_SCRIPT, Task
from benchvet.trials.conditions import Conditions
from benchvet.trials.installs.keeping import Installs
from benchvet.trials.installs.steps import installs_in
from benchvet.trials.outcome import Outcome
from benchvet.trials.trial import run_trial
from benchvet.trials.workspace import is_under, workdir_of

_SHIM = Path(__file__).with_name("installer_shim.sh")
_SHIMS = "/benchvet/shims"
_INSTALLED = "/benchvet/installed"
_INSTALLERS = ("apt-get", "apt", "pip", "pip3", "curl")
# These change only how failures are explained, which a search never reads.
_QUICK_PYTEST = "-p no:unraisableexception -p no:threadexception --assert=plain --tb=line"
TEST_REPORT = "verifier/benchvet-junit.xml"
_REPORT_TESTS = f"--junitxml=/logs/{TEST_REPORT} -o junit_family=xunit1"
_SYSTEM = (
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib64",
    "/etc",
    "/opt",
    "/var/lib/apt",
    "/var/lib/dpkg",
    "/var/cache",
)
_HOME_TOOLS = re.compile(r"/(?:root|home/[^/]+)/\.(?:cache/(?:uv|pip|ms-playwright)|local|npm)(?:/|$)")


def _verifier_env(task: Task, image: Image) -> dict[str, str]:
    return {**image.env, **task.config.environment.env, **task.config.verifier.env}


def shimmed_path(path: str) -> str:
    return f"{_SHIMS}:{path}"


async def put_shims(sandbox: Sandbox, task: Task, image: Image) -> bool:
    """Only before installers that exist, since scripts ask whether they do. Returns whether any is new."""
    by_module = re.findall(r"\b(python[\d.]*) -m pip\b", task.tests.texts.get(TEST_SCRIPT, ""))
    shims = []
    for name in {*_INSTALLERS, *by_module}:
        exists = any(
            [await sandbox.stat(f"{folder}/{name}") for folder in _verifier_env(task, image)["PATH"].split(":")]
        )
        if exists and not await sandbox.stat(f"{_SHIMS}/{name}"):
            shims.append(Entry(f"{_SHIMS}/{name}", stat.S_IFREG | 0o755, _SHIM))
    await sandbox.put(shims)
    return bool(shims)


@dataclass
class Warmer:
    backend: Backend
    task: Task
    image: Image
    cleanup: AsyncExitStack
    warm_image: Image | None = None
    _test_script: bytes | None = None
    _found_installers: bool = False
    _image_without_the_solutions: Image | None = None
    """Set while the warm image holds the solution's installs too."""

    def _shimmed(self, conditions: Conditions, **more: str) -> Conditions:
        env = {
            "PATH": shimmed_path(_verifier_env(self.task, self.image)["PATH"]),
            "BENCHVET_INSTALLED": _INSTALLED,
            **more,
        }
        return replace(conditions, verifier_env={**conditions.verifier_env, **env}, test_script=self._test_script)

    def warmed(self, conditions: Conditions) -> Conditions:
        """For a trial on the warm image or a fork of it. uv is not skipped: from its cache it is quick."""
        own_options = _verifier_env(self.task, self.image).get("PYTEST_ADDOPTS", "")
        pytest_options = f"{_REPORT_TESTS} {own_options} {_QUICK_PYTEST}"
        shimmed = self._shimmed(conditions, UV_OFFLINE="1", PYTEST_ADDOPTS=pytest_options)
        # Another user may not be allowed to install.
        if self._image_without_the_solutions and not conditions.agent_user:
            shimmed = self._shimmed_for_the_agent(shimmed)
        return replace(shimmed, examines_trouble=False)

    def _shimmed_for_the_agent(self, conditions: Conditions) -> Conditions:
        path = {**self.image.env, **self.task.config.environment.env}["PATH"]
        env = {"PATH": shimmed_path(path), "BENCHVET_INSTALLED": _INSTALLED}
        return replace(conditions, agent_env={**env, **conditions.agent_env})

    async def add_the_solutions_installs(self, conditions: Conditions) -> None:
        script = self.task.solution.texts.get(SOLUTION_SCRIPT, "") if self.task.solution else ""
        if (before := self.warm_image) and (installs := installs_in(script.encode())):
            agent = Script("\n".join(["#!/bin/bash", *installs, ""]).encode())
            conditions = replace(self._shimmed_for_the_agent(conditions), graded=False, after_grading=(self._keep,))
            await run_trial(self.backend, self.task, before, agent, conditions)
            self._image_without_the_solutions = before

    def drop_the_solutions_installs(self) -> bool:
        """Returns whether there were any."""
        before, self._image_without_the_solutions = self._image_without_the_solutions, None
        self.warm_image = before or self.warm_image
        return before is not None

    async def use_kept_installs(self, conditions: Conditions, files: Place) -> None:
        installs = await Installs.of(self.backend, self.task, self.image, conditions, files)
        if installs and (image := await self.cleanup.enter_async_context(installs.laid_over(self.image))):
            self.warm_image, self._test_script = image, installs.steps.remainder

    async def warm_up(self, conditions: Conditions) -> Outcome:
        """Grade nop with every install really run that is not kept, and return that outcome."""
        conditions = replace(self._shimmed(conditions), before_grading=(self._prepare,), after_grading=(self._keep,))
        outcome = await run_trial(self.backend, self.task, self.warm_image or self.image, nop, conditions)
        if self.warm_image and self._found_installers:
            # The verifier installed an installer, whose own work has not been noted yet.
            await run_trial(self.backend, self.task, self.warm_image, nop, conditions)
        return outcome

    async def _prepare(self, sandbox: Sandbox) -> None:
        await put_shims(sandbox, self.task, self.image)
        if not await sandbox.stat(_INSTALLED):
            await sandbox.put([Entry(_INSTALLED, stat.S_IFREG | 0o666)])

    async def _keep(self, sandbox: Sandbox) -> None:
        self._found_installers = await put_shims(sandbox, self.task, self.image)
        installed = bool(await sandbox.get(_INSTALLED, 1 << 20))
        workdir = workdir_of(self.task, self.image)

        def is_tool(path: str) -> bool:
            if is_under(path, "/benchvet") or _HOME_TOOLS.match(path):
                return True
            in_workspace = workdir != "/" and is_under(path, workdir)
            return is_under(path, *_SYSTEM) and not in_workspace and (installed or "/__pycache__/" in path)

        self.warm_image = await sandbox.snapshot(keep=is_tool)
        self.cleanup.push_async_callback(self.backend.discard, self.warm_image)
