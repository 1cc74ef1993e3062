"""One attempt at a task: start, act, grade, and decide whose failure it was."""

import math
import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from benchvet.agents.protocol import Agent, Stage
from benchvet.agents.scripted import oracle
from benchvet.errors import TaskError
from benchvet.models.settings import ModelError
from benchvet.sandbox.accounts import find_account
from benchvet.sandbox.protocol import Backend, Exit, Image, Sandbox, SandboxEnded, SandboxError
from benchvet.tasks.config import Artifact
from benchvet.tasks.model import Task
from benchvet.trials import artifacts, causes, environment, logs, steps
from benchvet.trials.conditions import Conditions
from benchvet.trials.controls import ControlRuns, Controls
from benchvet.trials.disk import DISTURBED, DiskWatch, FilledTheDisk
from benchvet.trials.egress import has_network, network_for
from benchvet.trials.grading import Grading, memory_cause
from benchvet.trials.outcome import Cause, Kind, Outcome, Status
from benchvet.trials.verifying import Verifying, settled
from benchvet.trials.workspace import agent_user_of, workdir_of


async def run_trial(
    backend: Backend, task: Task, image: Image, agent: Agent, conditions: Conditions, shared: ControlRuns | None = None
) -> Outcome:
    async def run_control(control: Agent, own: Conditions) -> Outcome:
        return await run_trial(backend, task, image, control, own)

    controls = Controls(task, conditions, shared or ControlRuns(), run_control, is_reference=agent is oracle)
    return await _Trial(backend, task, image, conditions, controls).run(agent)


@dataclass
class _Trial:
    backend: Backend
    task: Task
    image: Image
    conditions: Conditions
    controls: Controls
    timings: dict[str, float] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    unenforced: list[str] = field(default_factory=list)
    agent_is_root: bool | None = None

    @contextmanager
    def _timed(self, phase: str) -> Iterator[None]:
        started = time.monotonic()
        try:
            yield
        finally:
            self.timings[phase] = round(time.monotonic() - started, 4)

    async def run(self, agent: Agent) -> Outcome:
        disk, has_filled_it = DiskWatch(), False
        try:
            async with self.backend.open(self.image) as sandbox:
                outcome = await disk.during(sandbox, self._attempt(sandbox, agent))
        except FilledTheDisk as error:
            outcome, has_filled_it = self._failed(Cause(Kind.DISK, str(error))), True
        except environment.StartError as error:
            outcome = self._failed(error.cause)
        except ModelError as error:
            outcome = self._failed(Cause(Kind(error.kind), error.detail))
        except TaskError as error:
            outcome = self._failed(Cause(Kind.TASK, str(error)))
        except SandboxError as error:
            outcome = self._failed(causes.own_failure(error))
        if disk.was_full and not (outcome.passed or has_filled_it):
            outcome = replace(self._failed(DISTURBED), logs=outcome.logs)
        return replace(
            outcome,
            logs={**self.files, **outcome.logs},
            notes=(*self.notes, *outcome.notes),
            timings=self.timings,
            unenforced=tuple(self.unenforced),
            agent_is_root=self.agent_is_root,
        )

    def _failed(self, cause: Cause) -> Outcome:
        status: Status = "unscored" if "verifier" in self.timings else "errored"
        return Outcome(status, cause=cause)

    async def _attempt(self, sandbox: Sandbox, agent: Agent) -> Outcome:
        with self._timed("start"):
            self.unenforced = await environment.start(sandbox, self.task, self.image, self.conditions)
        if not self.task.steps:
            return await self._act_and_grade(sandbox, agent)
        outcomes: dict[str, Outcome] = {}
        for task in self.task.steps:
            assert task.step
            if unready := await self._begin(sandbox, task, is_first=not outcomes):
                outcomes[task.step.name] = unready
                break
            self.timings.pop("verifier", None)
            part = replace(self, task=task, files={})
            outcome = await part._act_and_grade(sandbox, agent)
            outcomes[task.step.name] = replace(outcome, logs={**part.files, **outcome.logs})
            self.agent_is_root = part.agent_is_root
            if self.conditions.graded and not steps.may_go_on(task, outcome):
                break
        return steps.combined(self.task, outcomes)

    async def _begin(self, sandbox: Sandbox, step: Task, *, is_first: bool) -> Outcome | None:
        """The step's outcome, if the agent's work in earlier steps keeps it from starting."""
        try:
            await steps.begin(sandbox, step, self.image, is_first=is_first)
        except (environment.StartError, SandboxError) as error:
            await sandbox.stat("/")
            cause = error.cause if isinstance(error, environment.StartError) else causes.own_failure(error)
            if is_first or not self.conditions.examines_trouble or not await self.controls.verifier_works(cause):
                raise
            try:
                await steps.begin(sandbox, step, self.image, is_first=False)
            except (environment.StartError, SandboxError):
                return settled(Grading.without_reward(Outcome("unscored"), cause, step.reward_range[0]), True)
        return None

    async def _act_and_grade(self, sandbox: Sandbox, agent: Agent) -> Outcome:
        residents = await sandbox.processes()
        try:
            with self._timed("agent"):
                ended = await self._act(sandbox, agent)
        except ModelError:
            await self._collect(sandbox, "agent")
            raise
        except SandboxEnded:
            # An agent can stop the image's own first process, and never ours.
            if not self.image.starts_something:
                raise
            ended = Exit(128 + signal.SIGKILL)
        running = await sandbox.processes()
        if left_processes := bool(running - residents):
            await sandbox.settle()
        await self._collect(sandbox, "agent")
        self.notes += await artifacts.run_collect_hooks(sandbox, self.task, self.image)
        await self._store(sandbox, artifacts.declared(self.task))
        if self.conditions.keeper:
            await self.conditions.keeper.keep(sandbox)
        for hook in self.conditions.before_grading:
            await hook(sandbox)
        is_at_rest = not running and not self.image.starts_something
        verifying = Verifying(self.backend, self.task, self.image, self.conditions, self.controls, sandbox, is_at_rest)
        with self._timed("verifier"):
            outcome = await verifying.outcome() if self.conditions.graded else Outcome("unscored")
        await self._store(sandbox, [artifacts.LOGGED])
        for hook in self.conditions.after_grading:
            await hook(sandbox)
        if ended.timed_out:
            self.notes.append("the agent was stopped at its time limit, and then graded")
        return replace(
            outcome,
            cause=self._explain(outcome, ended),
            agent_exit_code=ended.code,
            agent_timed_out=ended.timed_out,
            left_processes=left_processes,
        )

    async def _collect(self, sandbox: Sandbox, name: str) -> None:
        files, notes = await logs.collect(sandbox, name)
        self.files |= files
        self.notes += notes

    async def _store(self, sandbox: Sandbox, wanted: Sequence[Artifact]) -> None:
        if folder := self.conditions.artifact_folder:
            own = folder / "steps" / self.task.step.name if self.task.step else folder
            self.notes += await artifacts.store(sandbox, wanted, own / "artifacts", self.conditions.secrets)

    def _agent_timeout(self) -> float | None:
        limit = (self.task.config.agent.timeout_sec or math.inf) * self.conditions.agent_time_scale
        limit = min(limit, self.conditions.agent_patience)
        return None if limit == math.inf else limit

    async def _act(self, sandbox: Sandbox, agent: Agent) -> Exit:
        task, conditions = self.task, self.conditions
        user = conditions.agent_user or agent_user_of(task, self.image)
        self.agent_is_root = (await find_account(sandbox, user)).uid == 0
        workdir, timeout = workdir_of(task, self.image), self._agent_timeout()
        async with network_for(sandbox, task, task.config.agent) as proxies:
            env = {**proxies, **conditions.agent_env}
            has_web = has_network(task, task.config.agent)
            return await agent(Stage(sandbox, task, user, workdir, timeout, env, conditions.passed_variables, has_web))

    def _explain(self, outcome: Outcome, ended: Exit) -> Cause | None:
        """What went wrong for the agent says more than the tests that failed because of it."""
        if not outcome.cause or outcome.cause.kind not in (Kind.TESTS_FAILED, Kind.NO_REWARD):
            return outcome.cause
        log = b"\n".join(
            data for name, data in self.files.items() if name.startswith("agent/") and name.endswith(".txt")
        )
        text = log.decode(errors="replace")
        if ended.timed_out:
            cause: Cause | None = Cause(Kind.TIME_LIMIT, f"stopped after {self._agent_timeout():g} s", "agent")
        elif ended.out_of_memory:
            cause = memory_cause(self.task, "agent")
        else:
            cause = causes.setup_failure(text, "agent") or causes.lost_connection(text, "agent")
        if cause:
            return replace(cause, detail=f"{cause.detail}; then {outcome.cause}")
        if ended.code:
            detail = f"{outcome.cause.detail}; the agent had exited with {ended.code}: {causes.deciding_line(text)}"
            return replace(outcome.cause, detail=detail)
        return outcome.cause
