"""Lead into a step of a task with several, and make one outcome of theirs."""

from collections.abc import Mapping
from dataclasses import replace
from statistics import fmean

from benchvet.agents.protocol import AGENT_LOGS
from benchvet.sandbox.protocol import Command, Image, Sandbox
from benchvet.sandbox.transfer import folder_entries
from benchvet.tasks.model import Task
from benchvet.trials import environment
from benchvet.trials.artifacts import ARTIFACTS
from benchvet.trials.outcome import Outcome
from benchvet.trials.reward import VERIFIER_LOGS
from benchvet.trials.workspace import agent_user_of, workdir_of


async def begin(sandbox: Sandbox, step: Task, image: Image, *, is_first: bool) -> None:
    assert step.step
    workdir, given = workdir_of(step, image), step.path / "steps" / step.step.name / "workdir"
    # The next step's agent must not find the last one's tests or solution.
    for folder in () if is_first else (*step.tests.targets, "/solution", VERIFIER_LOGS, AGENT_LOGS, ARTIFACTS):
        await sandbox.remove(
            entry.path for entry in await sandbox.walk(folder) if entry.path.rpartition("/")[0] == folder
        )
    if given.is_dir() and not given.is_symlink():
        await sandbox.put(folder_entries(given, workdir))
        if (given / "setup.sh").is_file():
            command = Command("bash setup.sh", environment.SETUP_LOG, agent_user_of(step, image), workdir, timeout=600)
            await environment.set_up(sandbox, command, f"setup.sh of the step {step.step.name}")
    if step.step.healthcheck:
        await environment.await_health(sandbox, step.step.healthcheck, image.user, workdir)


def may_go_on(step: Task, outcome: Outcome) -> bool:
    assert step.step
    least = step.step.min_reward
    rewards = {"reward": outcome.reward or 0, **outcome.rewards}
    floors = {} if least is None else least if isinstance(least, dict) else {"reward": least}
    return outcome.status == "scored" and all(rewards.get(key, float("-inf")) >= floor for key, floor in floors.items())


def combined(task: Task, outcomes: Mapping[str, Outcome]) -> Outcome:
    """As in Harbor, a step that never ran is in no mean."""
    *_, last = every = list(outcomes.values())
    counted = [last] if task.config.multi_step_reward_strategy == "final" else every
    skipped = [step.step.name for step in task.steps[len(every) :] if step.step]
    blamed = [
        (name, each)
        for name, each in outcomes.items()
        if each.cause and (each in counted if last.status == "scored" else each is last)
    ]
    whole = replace(
        last,
        cause=next((replace(each.cause, phase=f"step {name}") for name, each in blamed if each.cause), None),
        logs={f"steps/{name}/{path}": data for name, each in outcomes.items() for path, data in each.logs.items()},
        notes=(
            *(note for each in every for note in each.notes),
            *[f"never reached: {', '.join(skipped)}"] * bool(skipped),
        ),
        agent_timed_out=any(each.agent_timed_out for each in every),
        own_tools=frozenset(name for each in every for name in each.own_tools),
        left_processes=any(each.left_processes for each in every),
    )
    if last.status != "scored":
        return whole
    keys = dict.fromkeys(key for each in counted for key in each.rewards)
    return replace(
        whole,
        reward=fmean(each.reward or 0 for each in counted),
        rewards={key: fmean(each.rewards.get(key, 0) for each in counted) for key in keys},
        passed=not skipped and all(each.passed for each in counted),
        failed_tests=tuple(name for each in counted for name in each.failed_tests),
    )
