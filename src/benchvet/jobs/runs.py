"""A run: one agent's trials over some tasks."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from benchvet.agents.protocol import Agent
from benchvet.agents.registry import CONTROLS
from benchvet.agents.scripted import NO_SOLUTION, oracle
from benchvet.errors import TaskError
from benchvet.jobs.options import RunOptions
from benchvet.jobs.plan import FORMAT_VERSION, Unit
from benchvet.jobs.scheduler import Context
from benchvet.records import Record
from benchvet.tasks import files
from benchvet.tasks.loading import load_task
from benchvet.tasks.model import Refusal
from benchvet.tasks.support import caveats
from benchvet.trials.conditions import Rules
from benchvet.trials.end_state import EndStateKeeper
from benchvet.trials.outcome import Cause, Kind, Outcome, Status
from benchvet.trials.trial import prepare_image, run_trial


class TrialResult(Record):
    format_version: int = FORMAT_VERSION
    id: str
    task: str
    attempt: int
    status: Status
    reward: float | None
    passed: bool
    cause: str | None
    cause_kind: Kind | None
    failed_tests: tuple[str, ...]
    rewards: dict[str, float]
    agent: str
    control: bool
    rules: Rules
    agent_user: str | None
    agent_exit_code: int | None
    agent_timed_out: bool
    task_path: str
    task_digest: str | None = None
    image: str | None = None
    substituted_bases: dict[str, str] = {}
    unenforced_limits: tuple[str, ...]
    notes: tuple[str, ...]
    started_at: datetime
    timings: dict[str, float]


async def run_unit(
    agent: Agent, options: RunOptions, unit: Unit, context: Context
) -> tuple[TrialResult, Mapping[str, bytes]]:
    started_at, started = datetime.now(UTC), time.monotonic()
    identity: dict[str, object] = {}
    try:
        outcome = await _attempt(agent, options, unit, context, identity)
    except (TaskError, OSError) as error:
        outcome = Outcome("errored", cause=Cause(Kind.TASK, str(error)))
    except Exception as error:  # One odd task must not end the run of the others.
        outcome = Outcome("errored", cause=Cause(Kind.SANDBOX, repr(error)))
    result = TrialResult(
        id=unit.id,
        task=Path(unit.path).name,
        attempt=unit.attempt,
        status=outcome.status,
        reward=outcome.reward,
        passed=outcome.passed,
        cause=outcome.cause and str(outcome.cause),
        cause_kind=outcome.cause and outcome.cause.kind,
        failed_tests=outcome.failed_tests,
        rewards=dict(outcome.rewards),
        agent=options.agent,
        control=options.agent in CONTROLS,
        rules=options.rules,
        agent_user=options.agent_user,
        agent_exit_code=outcome.agent_exit_code,
        agent_timed_out=outcome.agent_timed_out,
        task_path=unit.path,
        unenforced_limits=outcome.unenforced,
        notes=outcome.notes,
        started_at=started_at,
        timings={**outcome.timings, "total": round(time.monotonic() - started, 4)},
    )
    return result.changed(**identity), outcome.logs


async def _attempt(
    agent: Agent, options: RunOptions, unit: Unit, context: Context, identity: dict[str, object]
) -> Outcome:
    """Fills in `identity` as it learns which task and image these are."""
    task = load_task(Path(unit.path))
    if isinstance(task, Refusal):
        raise TaskError(task.reason)
    identity["task_digest"] = await asyncio.to_thread(files.digest, task.path)
    recipe = options.recipe(task)
    identity["substituted_bases"] = dict(recipe.replacements)
    if agent is oracle and task.solution is None:
        raise TaskError(NO_SOLUTION)
    started = time.monotonic()
    image = await prepare_image(context.backend, task, recipe)
    timings = {"image": round(time.monotonic() - started, 4)}
    if isinstance(image, Outcome):
        return replace(image, timings=timings)
    identity["image"] = image.id
    conditions = replace(options.conditions(), rules=options.rules, agent_user=options.agent_user)
    keeper = EndStateKeeper(options.keep_mb, options.pass_env)
    outcome = await run_trial(context.backend, task, image, agent, replace(conditions, before_grading=(keeper.keep,)))
    notes = (*caveats(task), *outcome.notes, *keeper.notes)
    return replace(outcome, notes=notes, timings=timings | dict(outcome.timings), logs={**outcome.logs, **keeper.files})
