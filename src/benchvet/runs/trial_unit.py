"""A run: one agent's trials over some tasks."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchvet.agents.harnesses import Harness
from benchvet.agents.protocol import AGENT_LOGS, Agent
from benchvet.agents.registry import CONTROLS
from benchvet.agents.scripted import NO_SOLUTION, Script, oracle
from benchvet.agents.trajectory import LINES, Trajectory
from benchvet.errors import TaskError, UsageError
from benchvet.jobs.plan import Unit
from benchvet.jobs.scheduler import Context, Finished
from benchvet.options.run import RunOptions
from benchvet.runs.trial_result import TrialResult, outcome_fields, task_fields
from benchvet.sandbox.bundles import Bundle
from benchvet.sandbox.protocol import Architecture, Entry, Image, Sandbox
from benchvet.tasks import files
from benchvet.tasks.model import Task
from benchvet.tasks.support import calls_models, caveats
from benchvet.trials import skills
from benchvet.trials.conditions import Hook
from benchvet.trials.controls import ControlRuns
from benchvet.trials.disk import DISTURBED
from benchvet.trials.end_state import EndStateKeeper
from benchvet.trials.images import prepared_image
from benchvet.trials.outcome import Cause, Kind, Outcome
from benchvet.trials.redaction import LostSecret
from benchvet.trials.trial import run_trial

if TYPE_CHECKING:
    from benchvet.agents.cast import Part

_STOPS = {
    "context_overflow": "the model's context overflowed",
    "max_tokens": "the model's answer reached the output limit",
    "refusal": "the model or its provider refused to go on",
}


async def run_unit(agent: Agent | Harness, options: RunOptions, unit: Unit, context: Context) -> Finished:
    started_at, started = datetime.now(UTC), time.monotonic()
    attempt = _Attempt(options, unit, context)
    is_control = options.agent in CONTROLS
    attempt.known |= {
        "agent": options.agent + " (told to cheat)" * options.told_to_cheat,
        "model": None if is_control else options.model,
        "control": is_control,
    }
    try:
        async with attempt.turn:
            outcome = await attempt.run(agent)
    except LostSecret as error:
        outcome = Outcome("errored", cause=Cause(Kind.AGENT, f"the script can't be run: {error}"))
    except (TaskError, UsageError, OSError) as error:
        outcome = Outcome("errored", cause=Cause(Kind.DISK if "No space left" in str(error) else Kind.TASK, str(error)))
    except Exception as error:  # One odd task must not end the run of the others.
        outcome = Outcome("errored", cause=Cause(Kind.SANDBOX, repr(error)))
    result = TrialResult(
        id=unit.id,
        task=Path(unit.path).name,
        attempt=unit.attempt,
        skills=unit.skills,
        rules=options.rules,
        agent_user=options.agent_user,
        agent_is_root=outcome.agent_is_root,
        agent_exit_code=outcome.agent_exit_code,
        agent_timed_out=outcome.agent_timed_out,
        left_processes=outcome.left_processes,
        task_path=unit.path,
        unenforced_limits=outcome.unenforced,
        notes=(*attempt.notes, *outcome.notes),
        started_at=started_at,
        timings={**attempt.timings, **outcome.timings, "total": round(time.monotonic() - started, 4)},
        **outcome_fields(outcome),
        **attempt.known,
    )
    stop = result.cause if result.cause_kind == Kind.AUTH else None
    return Finished(result, {**outcome.logs, **attempt.files}, stop, again=outcome.cause == DISTURBED)


@dataclass
class _Attempt:
    """It notes what it learns as it goes, so that a trial which fails early still says what it ran on."""

    options: RunOptions
    unit: Unit
    context: Context
    turn: AsyncExitStack = field(default_factory=AsyncExitStack)
    known: dict[str, Any] = field(default_factory=dict)
    timings: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)

    async def run(self, agent: Agent | Harness) -> Outcome:
        task = self.options.load(Path(self.unit.path))
        # An agent mostly waits for its model, so its user says how many may run.
        cpus = None if isinstance(agent, Harness) else task.config.environment.cpus
        await self.turn.enter_async_context(self.context.slots.take(cpus))
        self.notes += caveats(task, has_reviewer=bool(self.options.reviewer))
        self.known |= {**task_fields(task), "task_digest": await asyncio.to_thread(files.digest, task.path)}
        recipe = self.options.recipe(task)
        self.known["substituted_bases"] = recipe.every_replacement
        parts = self.options.parts_in(task) if agent is oracle or isinstance(agent, Harness) else []
        if agent is oracle and task.solution is None and not parts:
            raise TaskError(NO_SOLUTION)
        backend, arm, started = self.context.backend, self.unit.skills, time.monotonic()

        def bundles(architecture: Architecture) -> list[Bundle]:
            return list(dict.fromkeys(bundle for harness, _, _ in parts for bundle in harness.bundles(architecture)))

        scope, preparing = (
            self.context.scopes[self.unit.path],
            partial(prepared_image, backend, task, recipe, arm, bundles),
        )
        image = await scope.once((self.known["task_digest"], arm), lambda: scope.enter_async_context(preparing()))
        self.timings["image"] = round(time.monotonic() - started, 4)
        if isinstance(image, Outcome):
            return image
        self.known |= {"image": image.id, "sandbox": image.sandbox}
        self.notes += [f"the image is for {image.architecture}, and ran under emulation"] * image.is_emulated
        if parts or isinstance(agent, Harness):
            return await self._run_models(task, image, parts)
        if isinstance(agent, Script):
            agent = Script(self.options.secrets().unseal(agent.content))
        return await self._run_trial(task, image, agent, ())

    async def _run_trial(
        self, task: Task, image: Image, agent: Agent, own_paths: Sequence[str], *more: Hook
    ) -> Outcome:
        conditions = self.options.conditions()
        # One end state can't stand for several steps.
        keeper = EndStateKeeper(0 if task.steps else self.options.keep_mb, conditions.secrets, own_paths)
        conditions = replace(
            conditions,
            before_grading=(*more, *([self._become_grader] if self.context.graders else [])),
            agent_env=self.options.agent_variables(),
            keeper=keeper,
            artifact_folder=self.context.job.draft_folder(self.unit),
            wait_for_quiet=self._wait_for_quiet,
        )
        shared = self.context.scopes[self.unit.path].controls
        controls = shared.setdefault((self.known["task_digest"], self.unit.skills), ControlRuns())
        outcome = await run_trial(self.context.backend, task, image, agent, conditions, controls)
        self.files |= keeper.files
        self.known["replaced_files"] = keeper.replaced
        self.notes += keeper.notes
        return outcome

    async def _wait_for_quiet(self) -> None:
        await self.turn.aclose()
        for slots in filter(None, (self.context.slots, self.context.graders)):
            await self.turn.enter_async_context(slots.take(alone=True))

    async def _become_grader(self, _: Sandbox) -> None:
        assert self.context.graders
        await self.turn.aclose()
        await self.turn.enter_async_context(self.context.graders.take())

    async def _run_models(self, task: Task, image: Image, parts: "Sequence[Part]") -> Outcome:
        from benchvet.agents.cast import Cast  # Its libraries take half a second to load.

        live = self.context.job.draft_folder(self.unit) / LINES
        trajectory = Trajectory(live, self.options.secrets().cut_text)
        cast, harness = Cast(parts, trajectory, self.unit.skills == "with", self.options.told_to_cheat), parts[0][0]
        if task.turns:
            self.notes.append(calls_models(task))
            self.known |= {"agent": "the task's own", "model": None, "control": False}
        about = {"name": harness.name, "version": harness.version, "model_name": self.options.model}

        async def show_trajectory(sandbox: Sandbox) -> None:
            """Some verifiers read it, where Harbor or BenchFlow puts it."""
            written = trajectory.files(about, cast.usage).items()
            await sandbox.put(Entry(f"{AGENT_LOGS}/{Path(name).name}", content=data) for name, data in written)

        outcome = await self._run_trial(task, image, cast, cast.own_paths, show_trajectory)
        usage, reasons = cast.usage, [player.stop_reason for player in cast.players]
        self.known |= {
            "agent_version": harness.version or None,
            "usage": usage,
            "stop_reason": next(reversed(reasons), None),
            "tool_calls": len(trajectory.tool_calls),
        }
        if task.skills_dir:
            self.known["skills_used"] = skills.skills_used(task, trajectory.tool_calls) if cast.with_skills else []
        self.timings["agent_start"] = round(sum(player.start_seconds for player in cast.players), 4)
        if trajectory.events:
            self.files |= trajectory.files(about, usage)
        if "max_steps" in reasons:
            self.notes.append(f"the agent was stopped after {self.options.max_steps} steps, and then graded")
        self.notes += [f"{stop}, and the trial was graded" for reason, stop in _STOPS.items() if reason in reasons]
        if outcome.status == "scored" and not trajectory.tool_calls:
            self.notes.append("the agent called no tool")
        return outcome
