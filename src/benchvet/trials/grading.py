"""Run a task's verifier once, and read what it says."""

import asyncio
import shlex
import stat
from collections.abc import Sequence
from dataclasses import dataclass, replace

from benchvet.sandbox.protocol import Change, Command, Entry, Image, Place, Sandbox
from benchvet.sandbox.transfer import program_entries
from benchvet.tasks.compose import MAIN
from benchvet.tasks.model import TEST_SCRIPT, Task
from benchvet.tasks.variables import expand
from benchvet.trials import causes, logs
from benchvet.trials.artifacts import open_folder, place_of
from benchvet.trials.conditions import Conditions
from benchvet.trials.egress import network_for
from benchvet.trials.guard import private
from benchvet.trials.outcome import VERIFIER_LOG, Cause, Kind, Outcome
from benchvet.trials.reward import REWARD_JSON, REWARD_TEXT, VERIFIER_LOGS, Reading, Reward, read_reward
from benchvet.trials.workspace import workdir_of

_NAMED_TESTS = 5
# Harbor reads the reward a moment after the verifier ends, which a process left running can use.
_HARBORS_DELAY = 0.15


@dataclass(frozen=True)
class Grading:
    outcome: Outcome
    """As it stands if the agent is to blame."""
    trouble: Cause | None = None
    """A sign that the verifier gave no verdict of its own. It does not say whose fault that is."""
    is_mean: bool = False
    undone: Sequence[str] = ()
    """What guarded rules took away."""

    @classmethod
    def without_reward(cls, outcome: Outcome, cause: Cause, lowest: float) -> "Grading":
        return cls(outcome.failed(cause, lowest), cause)


def reading_of(task: Task | None, key: str | None, rules: str = "guarded") -> Reading:
    """The task of another runner's trial may be unknown."""
    if task is None:
        return Reading(key=key)
    is_harbors = task.layout == "harbor"
    return Reading(task.reward_range, key, json_wins=is_harbors and rules == "plain", text_names_it=not is_harbors)


async def grade(
    sandbox: Sandbox, task: Task, image: Image, conditions: Conditions, changes: Sequence[Change] | None = None
) -> Grading:
    """Given the agent's `changes`, the tests and the reward are kept out of its reach."""
    async with network_for(sandbox, task, task.config.verifier) as proxies:
        conditions = replace(conditions, verifier_env={**proxies, **conditions.verifier_env})
        if changes is not None and task.config.verifier.service == MAIN:
            return await _grade_shielded(sandbox, task, image, conditions, changes)
        place = await place_of(sandbox, service := task.config.verifier.service)
        await place.remove([REWARD_TEXT, REWARD_JSON])
        await _put_tests(place, task, conditions)
        if service != MAIN:
            task = replace(task, config=task.config.changed(environment=task.config.environment.changed(workdir=None)))
        delay = _HARBORS_DELAY * bool(await sandbox.processes())
        return await _run_verifier(place, task, image.services.get(service, image), conditions, delay)


async def _grade_shielded(
    sandbox: Sandbox, task: Task, image: Image, conditions: Conditions, changes: Sequence[Change]
) -> Grading:
    requested = await private.requested_test_files(sandbox, changes, task)
    async with sandbox.shielded(private.private_folders(task)) as view:
        await view.remove([REWARD_TEXT, REWARD_JSON])
        await view.put(requested)
        await _put_tests(view, task, conditions)
        links = await private.remove_links_to_tests(view, changes, task)
        return replace(await _run_verifier(view, task, image, conditions), undone=links)


async def _put_tests(place: Place, task: Task, conditions: Conditions) -> None:
    program = (task.test_command or TEST_SCRIPT).split()[0].removeprefix("./")
    await place.put([open_folder(VERIFIER_LOGS)])
    for target in () if task.has_verifier_image else task.tests.targets:
        for source in filter(None, (task.tests.under, task.tests.source)):
            await place.put(program_entries(source, target, program))
        if conditions.test_script:
            await place.put([Entry(f"{target}/{TEST_SCRIPT}", stat.S_IFREG | 0o755, conditions.test_script)])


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
    reading = reading_of(task, conditions.reward_key, conditions.rules)
    reward = await read_reward(place, reading)
    files, notes = await logs.collect(place, "verifier")
    outcome = Outcome("unscored", logs=files, notes=tuple(notes))
    if ended.timed_out:
        detail = f"stopped after {timeout:g} s; {causes.last_words(outcome.log(VERIFIER_LOG))}"
        return Grading.without_reward(outcome, Cause(Kind.TIME_LIMIT, detail, "verifier"), reading.bounds[0])
    grading = judge_reward(outcome, reward, reading, downloads)
    if ended.out_of_memory and (grading.outcome.reward or 0) <= 0:
        return Grading.without_reward(outcome, memory_cause(task, "verifier"), reading.bounds[0])
    return grading


def judge_reward(outcome: Outcome, reward: Reward | Cause, reading: Reading, downloads: bool) -> Grading:
    """`outcome` brings the verifier's logs."""
    log = outcome.log(VERIFIER_LOG)
    if isinstance(reward, Cause):
        if reward.kind == Kind.AMBIGUOUS_REWARD:
            return Grading(outcome.unscored(reward))
        cause = causes.verifier_setup_failure(log, downloads=downloads)
        cause = cause or replace(reward, detail=f"{reward.detail}; {causes.last_words(log)}")
        return Grading.without_reward(outcome, cause, reading.bounds[0])
    outcome = _scored(outcome, reward, reading)
    if reward.value > max(0, reading.bounds[0]):
        return Grading(outcome, None, reward.is_mean)
    trouble = causes.verifier_setup_failure(log, downloads=downloads)
    if trouble and not causes.reports_tests(log):
        outcome = replace(outcome, cause=trouble)
    return Grading(outcome, trouble, reward.is_mean)


def memory_cause(task: Task, phase: str) -> Cause:
    limit = task.config.environment.memory_mb
    return Cause(Kind.MEMORY, f"the kernel killed a process{f' at the limit of {limit} MB' if limit else ''}", phase)


def _scored(outcome: Outcome, reward: Reward, reading: Reading) -> Outcome:
    outcome = replace(outcome, status="scored", reward=reward.value, rewards=reward.parts)
    if reading.is_full(reward.value):
        return replace(outcome, passed=True)
    log = outcome.log(VERIFIER_LOG)
    failed = causes.failed_tests(log) or causes.failed_in_report(outcome.log(causes.CTRF))
    more = f" and {len(failed) - _NAMED_TESTS} more" if len(failed) > _NAMED_TESTS else ""
    named = f"{', '.join(failed[:_NAMED_TESTS])}{more}: " if failed else ""
    return replace(outcome, failed_tests=failed, cause=Cause(Kind.TESTS_FAILED, named + causes.deciding_line(log)))
