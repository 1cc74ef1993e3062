"""Run a task's verifier once, and read what it says."""

import asyncio
import re
import shlex
from dataclasses import dataclass, replace

from benchvet.sandbox.protocol import Command, Image, Place, Sandbox
from benchvet.sandbox.transfer import folder_entries
from benchvet.tasks.compose import MAIN
from benchvet.tasks.model import TEST_SCRIPT, Task
from benchvet.tasks.variables import expand
from benchvet.trials import causes, guard, logs
from benchvet.trials.artifacts import place_of
from benchvet.trials.conditions import Conditions
from benchvet.trials.egress import network_for
from benchvet.trials.environment import open_folder
from benchvet.trials.outcome import VERIFIER_LOG, Cause, Kind, Outcome
from benchvet.trials.reward import REWARD_JSON, REWARD_TEXT, VERIFIER_LOGS, Reward, read_reward
from benchvet.trials.workspace import workdir_of

_NAMED_TESTS = 5
# Harbor reads the reward a moment after the verifier ends, which a process left running can use.
_HARBORS_DELAY = 0.15


@dataclass(frozen=True)
class Grading:
    outcome: Outcome
    """As it stands if the verifier's set-up is not to blame."""
    setup_failure: Cause | None


async def grade(sandbox: Sandbox, task: Task, image: Image, conditions: Conditions) -> Grading:
    async with network_for(sandbox, task, task.config.verifier) as proxies:
        conditions = replace(conditions, verifier_env={**proxies, **conditions.verifier_env})
        if conditions.rules == "guarded" and task.config.verifier.service == MAIN:
            return await _grade_guarded(sandbox, task, image, conditions)
        place = await place_of(sandbox, service := task.config.verifier.service)
        await place.remove([REWARD_TEXT, REWARD_JSON])
        await _put_tests(place, task)
        if service != MAIN:
            task = replace(task, config=task.config.changed(environment=task.config.environment.changed(workdir=None)))
        delay = _HARBORS_DELAY * bool(await sandbox.processes())
        return await _run_verifier(place, task, image.services.get(service, image), conditions, delay)


async def _grade_guarded(sandbox: Sandbox, task: Task, image: Image, conditions: Conditions) -> Grading:
    changes = await sandbox.diff()
    undone = await guard.remove_hooks(sandbox, changes, task, workdir_of(task, image))
    requested = await guard.requested_test_files(sandbox, changes, task)
    async with sandbox.shielded(guard.private_folders(task)) as view:
        await view.remove([REWARD_TEXT, REWARD_JSON])
        await view.put(requested)
        await _put_tests(view, task)
        undone += await guard.remove_links_to_tests(view, changes, task)
        grading = await _run_verifier(view, task, image, conditions)
    notes = (f"guarded rules undid the agent's {', '.join(undone)}",) if undone else ()
    return replace(grading, outcome=replace(grading.outcome, notes=grading.outcome.notes + notes))


async def _put_tests(place: Place, task: Task) -> None:
    program = (task.test_command or TEST_SCRIPT).split()[0].removeprefix("./")
    await place.put([open_folder(VERIFIER_LOGS)])
    for target in () if task.has_verifier_image else task.tests.targets:
        for source in filter(None, (task.tests.under, task.tests.source)):
            await place.put(folder_entries(source, target, executable=[program]))


async def _run_verifier(place: Place, task: Task, image: Image, conditions: Conditions, delay: float = 0) -> Grading:
    verifier, script = task.config.verifier, f"{task.tests.target}/{TEST_SCRIPT}"
    timeout = min(verifier.timeout_sec * conditions.verifier_time_scale, conditions.verifier_patience)
    downloads = causes.downloads((await place.get(script, 1 << 20) or b"").decode(errors="replace"))
    ended = await place.exec(
        Command(
            f"cd {shlex.quote(task.tests.target)} && {task.test_command}" if task.test_command else script,
            f"/logs/{VERIFIER_LOG}",
            image.user if verifier.user is None else verifier.user,
            workdir_of(task, image),
            expand(verifier.env, conditions.passed_variables) | dict(conditions.verifier_env),
            timeout,
        )
    )
    await asyncio.sleep(delay)
    reward = await read_reward(place, task)
    files, notes = await logs.collect(place, "verifier", conditions.secret_variables)
    outcome = Outcome("unscored", logs=files, notes=tuple(notes))
    log = outcome.log(VERIFIER_LOG)
    if ended.timed_out:
        cause = Cause(Kind.TIME_LIMIT, f"stopped after {timeout:g} s; {_last_words(log)}", "verifier")
        return Grading(replace(outcome, cause=cause), None)
    grading = judge_reward(outcome, reward, task, downloads)
    if ended.out_of_memory and (grading.outcome.reward or 0) <= 0:
        return Grading(grading.outcome, memory_cause(task, "verifier"))
    return grading


def judge_reward(outcome: Outcome, reward: Reward | Cause, task: Task | None, downloads: bool) -> Grading:
    """`outcome` brings the verifier's logs. The task of another runner's trial may be unknown."""
    log = outcome.log(VERIFIER_LOG)
    if isinstance(reward, Reward):
        outcome = _scored(outcome, reward, task.full_reward if task else 1)
        if reward.value > 0:
            return Grading(outcome, None)
    else:
        outcome = replace(outcome, cause=replace(reward, detail=f"{reward.detail}; {_last_words(log)}"))
    failure = causes.verifier_setup_failure(log, downloads=downloads)
    return Grading(outcome, None if failure and task and _is_part_of_the_task(failure, task) else failure)


def _is_part_of_the_task(failure: Cause, task: Task) -> bool:
    """A tool that the agent was told to install is its to supply."""
    missing = (
        re.search(r"([\w.-]+): (?:command )?not found", failure.detail) if failure.kind == Kind.MISSING_TOOL else None
    )
    name = re.escape(missing[1].rstrip("0123456789.")) if missing else None
    return bool(
        name and re.search(rf"(?i)\b(?:install|build|restore|repair)\b[^.\n]{{0,40}}\b{name}", task.instruction)
    )


def memory_cause(task: Task, phase: str) -> Cause:
    limit = task.config.environment.memory_mb
    return Cause(Kind.MEMORY, f"the kernel killed a process{f' at the limit of {limit} MB' if limit else ''}", phase)


def _last_words(log: str) -> str:
    return f"it printed {causes.deciding_line(log)}" if log.strip() else "it printed nothing"


def _scored(outcome: Outcome, reward: Reward, full_reward: float) -> Outcome:
    outcome = replace(outcome, status="scored", reward=reward.value, rewards=reward.parts)
    if reward.value >= full_reward - 1e-9:
        return replace(outcome, passed=True)
    log = outcome.log(VERIFIER_LOG)
    failed = causes.failed_tests(log) or causes.failed_in_report(outcome.log(causes.CTRF))
    more = f" and {len(failed) - _NAMED_TESTS} more" if len(failed) > _NAMED_TESTS else ""
    named = f"{', '.join(failed[:_NAMED_TESTS])}{more}: " if failed else ""
    return replace(outcome, failed_tests=failed, cause=Cause(Kind.TESTS_FAILED, named + causes.deciding_line(log)))
