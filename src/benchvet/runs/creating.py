"""Plan a run, or the regrading of one."""

import logging
from collections.abc import Iterable
from pathlib import Path

from benchvet.agents.registry import find_agent
from benchvet.agents.scripted import Script
from benchvet.errors import UsageError
from benchvet.jobs.plan import Plan, make_units
from benchvet.jobs.selection import model_warnings, select_tasks
from benchvet.jobs.store import Job
from benchvet.jobs.task_filter import TaskFilter
from benchvet.options.common import Options
from benchvet.options.machine import default_concurrency
from benchvet.options.run import RunOptions
from benchvet.runs.trial_result import TrialResult

KEPT_SCRIPT = "agent-script"


def create_run(paths: Iterable[str | Path], options: RunOptions, task_filter: TaskFilter | None) -> Job:
    options.check_variables()
    task_filter = task_filter and task_filter.under([options.rules])
    listing = select_tasks(paths, options, task_filter)
    if task_filter:
        named = {task.name for task, why in listing.left_out.items() if why == task_filter.left_out.get(task.name)}
        task_filter = task_filter.changed(left_out={k: why for k, why in task_filter.left_out.items() if k in named})
    warnings = model_warnings(listing.tasks) if options.agent == "oracle" else []
    if options.agent == "oracle" and options.model and not warnings:
        raise UsageError("the agent oracle calls no model; choose one that does, such as -a opencode")
    for warning in warnings:
        logging.getLogger("benchvet").warning("Note: %s", warning.encode("unicode_escape").decode())
    units = make_units(listing.tasks, options.trials, options.arms)
    plan = Plan(kind="run", options=options.stored(), units=units, notes=listing.notes, screening=task_filter)
    options.require_sandbox()
    agent = find_agent(options.agent)
    return Job.create(plan, options, {KEPT_SCRIPT: agent.content} if isinstance(agent, Script) else None)


def create_regrade(source: Job, changes: Options) -> Job:
    """Of `changes`, only what the caller has set overrides the earlier job's options."""
    if source.plan.is_gym:
        raise UsageError("a gym keeps no end state; grade its calls again with `benchvet gym run -a replay:JOB`")
    if source.plan.kind != "run":
        raise UsageError(f"{source.folder} is an audit, and this takes a run")
    done = {trial.id for trial in source.results(TrialResult)}
    if not done:
        raise UsageError(f"{source.folder} has no finished trial")
    beside = {
        "jobs_dir": source.folder.parent,
        "job_name": None,
        "rebuild": False,
        "ray": None,
        "concurrency": default_concurrency(),
    }
    options = RunOptions(
        **source.plan.options | beside | changes.located().model_dump(include=changes.model_fields_set)
    )
    units = [unit for unit in source.plan.units if unit.id in done]
    plan = Plan(kind="run", options=options.stored(), units=units, regrades=str(source.folder))
    options.require_sandbox()
    return Job.create(plan.changed(screening=source.plan.screening, notes=[f"regraded from {source.folder}"]), options)
