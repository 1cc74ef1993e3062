"""Start, finish and regrade runs."""

import json
import logging
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from operator import attrgetter
from pathlib import Path

from benchvet.agents.registry import find_agent, read_script
from benchvet.agents.scripted import Script
from benchvet.errors import UsageError
from benchvet.jobs.machine import default_concurrency
from benchvet.jobs.options import JobOptions, Options
from benchvet.jobs.plan import FORMAT_VERSION, Plan, make_units
from benchvet.jobs.regrading import regrade_unit
from benchvet.jobs.run_options import RunOptions
from benchvet.jobs.runs import run_unit
from benchvet.jobs.scheduler import Executor, OnProgress, execute
from benchvet.jobs.selection import model_warnings, select_tasks
from benchvet.jobs.store import Job
from benchvet.jobs.trial_result import TrialResult
from benchvet.jobs.views import Results, Run
from benchvet.scoring.screening import Screening

Repeats = Callable[[TrialResult], bool]
"""Whether a finished trial is set aside and run again."""
_IF_SPOILED: Repeats = attrgetter("is_spoiled")
_KEPT_SCRIPT = "agent-script"


def create_run(paths: Iterable[str | Path], options: RunOptions, screening: Screening | None) -> Job:
    options.check_variables()
    screening = screening and screening.under([options.rules])
    listing = select_tasks(paths, options, screening)
    if screening:
        named = {task.name for task, why in listing.left_out.items() if why == screening.left_out.get(task.name)}
        screening = screening.changed(left_out={k: why for k, why in screening.left_out.items() if k in named})
    warnings = model_warnings(listing.tasks) if options.agent == "oracle" else []
    if options.agent == "oracle" and options.model and not warnings:
        raise UsageError("the agent oracle calls no model; choose one that does, such as -a opencode")
    for warning in warnings:
        logging.getLogger("benchvet").warning("Note: %s", warning.encode("unicode_escape").decode())
    units = make_units(listing.tasks, options.trials, options.arms)
    plan = Plan(kind="run", options=options.stored(), units=units, notes=listing.notes, screening=screening)
    options.require_sandbox()
    agent = find_agent(options.agent)
    return Job.create(plan, options, {_KEPT_SCRIPT: agent.content} if isinstance(agent, Script) else None)


def create_regrade(source: Job, changes: Options) -> Job:
    """Of `changes`, only what the caller has set overrides the earlier job's options."""
    if source.plan.is_gym:
        raise UsageError("a gym keeps no end state; grade its calls again with `benchvet gym run -a replay:JOB`")
    done = {trial.id for trial in Run.of(source).trials}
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


def finish_run(job: Job, on_progress: OnProgress | None, repeats: Repeats = _IF_SPOILED) -> Results:
    options = RunOptions(**job.plan.options)
    return finish_with(job, options, partial(_executor, job, options), options.grader_jobs, on_progress, repeats)


def finish_with(
    job: Job,
    options: JobOptions,
    prepare: Callable[[], Executor],
    graders: int | None,
    on_progress: OnProgress | None,
    repeats: Repeats = _IF_SPOILED,
) -> Results:
    """`prepare` is called only if there is work left, so that a finished job needs no key."""
    with job.claimed():
        spoiled = [trial.folder for trial in job.results(TrialResult) if repeats(trial)]
        try:
            stopped = None
            if spoiled or job.pending():
                executor = prepare()
                job.set_aside_results(spoiled)
                stopped = execute(job, options, executor, on_progress, graders)
        finally:
            results = Results.of([Run.of(job)])
            # They only repeat the results, and a full disk has been reported already.
            with suppress(OSError):
                _write_reports(job, results)
    return results.changed(stopped=stopped)


def _executor(job: Job, options: RunOptions) -> Executor:
    if job.plan.regrades:
        return partial(regrade_unit, Job.open(job.plan.regrades).folder / "trials", options)
    if (script := job.folder / _KEPT_SCRIPT).exists():
        return partial(run_unit, read_script(script), options)
    options.check_variables()
    return partial(run_unit, find_agent(options.agent), options)


def _write_reports(job: Job, results: Results) -> None:
    job.write("tasks.jsonl", b"".join(trial.to_json(indent=None) + b"\n" for trial in results.trials))
    about = {
        "format_version": FORMAT_VERSION,
        "benchvet_version": job.plan.benchvet_version,
        "options": job.plan.options,
    }
    report = about | json.loads(results.to_json(exclude={"trials", "spoiled"}))
    job.write("bench-report.json", json.dumps(report, indent=1).encode())
