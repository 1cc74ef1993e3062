"""Make the installs on an untouched image, keep what they wrote, and lay that over an agent's files."""

import json
import re
import stat
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace

from benchvet.sandbox.accounts import find_account
from benchvet.sandbox.protocol import Backend, Change, Command, Entry, Image, Place, Sandbox
from benchvet.tasks.compose import MAIN
from benchvet.tasks.files import unix_script
from benchvet.tasks.model import TEST_SCRIPT, Task
from benchvet.tasks.variables import expand
from benchvet.trials import environment
from benchvet.trials.artifacts import open_folder
from benchvet.trials.conditions import Conditions
from benchvet.trials.egress import has_network
from benchvet.trials.installs.reach import Reach, is_library_bytecode
from benchvet.trials.installs.steps import FAILED_MARK, Steps, steps_of
from benchvet.trials.workspace import RUNNER_FOLDERS, is_under, workdir_of

_MOST_BYTES_COPIED = 256 << 20
_IMPORT = re.compile(r"(?m)^(?:from|import) ([A-Za-z_][\w.]*)")
_REHEARSAL, _IMPORTS = "/logs/rehearsal.sh", "/logs/imports/test_imports.py"


@dataclass(frozen=True)
class Installs:
    """Those of one task's verifier."""

    backend: Backend
    task: Task
    image: Image
    conditions: Conditions
    steps: Steps
    variables: dict[str, str]
    reach: Reach

    @classmethod
    async def of(
        cls, backend: Backend, task: Task, image: Image, conditions: Conditions, files: Place
    ) -> "Installs | None":
        """None if there are none that could be kept."""
        script, settings = task.tests.texts.get(TEST_SCRIPT, ""), task.config.environment
        is_prepared = settings.setup_commands or settings.healthcheck or image.healthcheck or image.starts_something
        is_elsewhere = task.has_separate_verifier or task.config.verifier.service != MAIN or image.services
        is_online = has_network(task) and has_network(task, task.config.verifier)
        if is_prepared or is_elsewhere or task.step or task.steps or task.test_command or not is_online:
            return None
        if "\ufffd" in script or not (steps := steps_of(unix_script(script.encode()))):
            return None
        given = expand({**settings.env, **task.config.verifier.env}, conditions.passed_variables)
        variables = {**image.env, **given, **conditions.env, **conditions.verifier_env}
        # An installer could write a secret into what is kept.
        if conditions.secrets.cut(spelt := json.dumps(variables).encode()) != spelt:
            return None
        home = (await find_account(files, _user(task, image))).home
        return cls(backend, task, image, conditions, steps, variables, Reach.of(home, variables, steps.opening))

    def are_unaffected_by(self, changes: Sequence[Change]) -> bool:
        if sum(change.entry.size for change in changes) > _MOST_BYTES_COPIED:
            return False
        for change in changes:
            entry = change.entry
            if entry.path in self.reach.shared_folders and not (change.kind == "added" and entry.is_dir):
                return False
            # Guarded rules have removed those that the agent wrote for the image's libraries.
            is_bytecode = is_library_bytecode(entry.path) and (entry.is_dir or entry.path.endswith(".pyc"))
            if self.reach.covers(entry.path) and not is_bytecode:
                return False
        return True

    @asynccontextmanager
    async def laid_over(self, image: Image) -> AsyncIterator[Image | None]:
        """`image` is the task's own or a snapshot of it. None if the installs fail, or the sandbox can't keep them."""
        key = json.dumps([self.steps.opening, self.variables, _user(self.task, self.image)], sort_keys=True)
        async with self.backend.kept(self.image, key, self.reach.covers, self._make) as tree:
            yield await self.backend.lend(image, tree) if tree else None

    @asynccontextmanager
    async def beside_the_work(self, sandbox: Sandbox, left_out: Sequence[str]) -> AsyncIterator[Sandbox | None]:
        """A started sandbox with the files of this one, apart from some folders, and with the installs."""
        async with AsyncExitStack() as held:
            snapshot = await sandbox.snapshot(keep=lambda path: not is_under(path, *left_out))
            held.push_async_callback(self.backend.discard, snapshot)
            if not (image := await held.enter_async_context(self.laid_over(snapshot))):
                yield None
                return
            other = await held.enter_async_context(self.backend.open(image))
            for folder in self.reach.shared_folders:
                was, now = await sandbox.stat(folder), await other.stat(folder)
                if was and now and replace(was, size=now.size) != now:
                    yield None
                    return
            await environment.start(other, self.task, image, replace(self.conditions, agent_user=None, before_start=()))
            yield other

    async def _make(self, foundation: Image) -> Image | None:
        """Other tasks may share the result, so no file of this task's tests is there."""
        task, conditions = self.task, replace(self.conditions, agent_user=None, before_start=())
        user, timeout = _user(task, self.image), task.config.verifier.timeout_sec * conditions.verifier_time_scale
        # Python then has their bytecode.
        imports = "".join(f"try: import {name}\nexcept Exception: pass\n" for name in _IMPORT.findall(task.tests.text))
        loading = [f"{runner} --rootdir=/logs/imports {_IMPORTS} || :" for runner in self.steps.test_runners]
        script = "\n".join([self.steps.rehearsal, "cd /logs/imports", *loading, ""])
        async with self.backend.open(foundation) as sandbox:
            await environment.start(sandbox, task, foundation, conditions)
            await sandbox.put([open_folder(folder) for folder in ("/logs", task.tests.target)])
            await sandbox.put(
                [Entry(_REHEARSAL, stat.S_IFREG | 0o755, script.encode()), Entry(_IMPORTS, content=imports.encode())]
            )
            command = Command(
                _REHEARSAL, "/logs/rehearsal.txt", user, workdir_of(task, self.image), self.variables, timeout
            )
            if (await sandbox.exec(command)).code or await sandbox.stat(FAILED_MARK) or await sandbox.processes():
                return None
            written = [change.entry.path for change in await sandbox.diff() if not change.entry.is_dir]
            if not all(self.reach.covers(path) or is_under(path, "/tmp", *RUNNER_FOLDERS) for path in written):
                return None
            return await sandbox.snapshot(keep=self.reach.covers)


def _user(task: Task, image: Image) -> str:
    return image.user if task.config.verifier.user is None else task.config.verifier.user
