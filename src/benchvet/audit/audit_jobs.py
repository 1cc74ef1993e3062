"""Start and finish audits."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchvet.audit.exclusions import keep_list
from benchvet.audit.options import AuditOptions
from benchvet.audit.results import TaskAudit
from benchvet.audit.views import BASELINE, Audit
from benchvet.documents import write_file
from benchvet.dupes.pairs import duplicate_findings
from benchvet.jobs.plan import Plan, make_units
from benchvet.jobs.scheduler import Executor, OnProgress, execute
from benchvet.jobs.selection import select_tasks
from benchvet.jobs.store import Job
from benchvet.options.common import JobOptions
from benchvet.sandbox.protocol import SandboxError
from benchvet.tasks.checkout import Listing
from benchvet.tasks.history import changed_since


def tasks_to_audit(paths: Iterable[str | Path], options: AuditOptions) -> Listing:
    listing = select_tasks(paths, options)
    if not options.changed_since:
        return listing
    changed = changed_since(listing.tasks, options.changed_since)
    same = {task: f"it has not changed since {options.changed_since}" for task in listing.tasks if task not in changed}
    note = f"{len(changed)} of {len(listing.tasks)} tasks have changed since {options.changed_since}"
    tasks = [task for task in listing.tasks if task in changed]
    return replace(listing, tasks=tasks, left_out=listing.left_out | same, notes=[*listing.notes, note])


def create_audit(paths: Iterable[str | Path], options: AuditOptions) -> Job:
    listing = tasks_to_audit(paths, options)
    options.require_sandbox()
    options.check_variables()
    every = select_tasks(paths, options).tasks if options.changed_since else listing.tasks
    found = duplicate_findings(every) if options.wants("duplicate") else {}
    units = [
        unit.changed(findings=[found[Path(unit.path)]]) if Path(unit.path) in found else unit
        for unit in make_units(listing.tasks, 1)
    ]
    plan = Plan(kind="audit", options=options.stored(), units=units, notes=listing.notes)
    return create_with_baseline(plan, options, options.baseline)


def create_with_baseline(plan: Plan, options: JobOptions, path: Path | None) -> Job:
    return Job.create(plan, options, {BASELINE: Audit.open(path).to_json()} if path else None)


def finish_audit(job: Job, on_progress: OnProgress | None) -> Audit:
    from benchvet.audit.task_audit import audit_unit  # The checks bring libraries that a run does not need.

    options = AuditOptions(**job.plan.options)
    return finish_with(job, options, partial(audit_unit, options), options.keep_list, on_progress)


def finish_with(
    job: Job, options: JobOptions, executor: Executor, keep: Path | None, on_progress: OnProgress | None
) -> Audit:
    with job.claimed():
        job.set_aside_results([task.folder for task in job.results(TaskAudit) if task.is_spoiled])
        if stopped := execute(job, options, executor, on_progress):
            raise SandboxError(f"the job {job.folder} was stopped, because {stopped}")
    audit = Audit.of(job)
    if keep:
        write_file(keep, keep_list(audit))
    return audit
