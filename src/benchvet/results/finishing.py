"""Bring a run to its end, and write its results."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from operator import attrgetter

from benchvet.agents.registry import find_agent, read_script
from benchvet.jobs.plan import FORMAT_VERSION
from benchvet.jobs.scheduler import Executor, OnProgress, execute
from benchvet.jobs.store import Job
from benchvet.options.common import JobOptions
from benchvet.options.run import RunOptions
from benchvet.results.views import Results, Run
from benchvet.runs.creating import KEPT_SCRIPT
from benchvet.runs.regrading import regrade_unit
from benchvet.runs.trial_result import TrialResult
from benchvet.runs.trial_unit import run_unit

Repeats = Callable[[TrialResult], bool]
"""Whether a finished trial is set aside and run again."""
_IF_SPOILED: Repeats = attrgetter("is_spoiled")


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
    if (script := job.folder / KEPT_SCRIPT).exists():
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
