"""Start and finish a gym's audits and runs, as ordinary jobs."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from benchvet.audit import audit_jobs
from benchvet.audit.views import Audit
from benchvet.errors import TaskError, UsageError
from benchvet.gyms.format.loading import Entry, find_entries
from benchvet.gyms.options import GymAuditOptions, GymOptions, GymRunOptions
from benchvet.gyms.runs.recorded import Recordings
from benchvet.gyms.task_audit import audit_entry
from benchvet.jobs.plan import JobKind, Plan, Unit, make_units
from benchvet.jobs.preview import Preview, PreviewedTask
from benchvet.jobs.scheduler import Context, Executor, Finished, OnProgress
from benchvet.jobs.selection import matches
from benchvet.jobs.store import Job
from benchvet.jobs.task_filter import TaskFilter
from benchvet.results import finishing
from benchvet.results.views import Results


def select_entries(paths: Iterable[str | Path], options: GymOptions) -> tuple[list[Entry], list[Entry]]:
    """Those that the filters leave in, and those that they leave out."""
    found = find_entries(list(paths) or options.paths)
    chosen = [
        entry
        for entry in found
        if matches(entry.name, options.include or ["*"]) and not matches(entry.name, options.exclude)
        if matches(str(entry.record.get("domain") or ""), options.categories or ["*"])
    ][: options.max_tasks]
    if not chosen:
        raise UsageError(f"the filters leave none of the {len(found)} tasks")
    kept = set(map(id, chosen))
    return chosen, [entry for entry in found if id(entry) not in kept]


def preview(paths: Iterable[str | Path], options: GymOptions) -> Preview:
    chosen, others = select_entries(paths, options)
    tasks = []
    for entry in chosen:
        try:
            tasks.append(PreviewedTask(name=entry.task().name, path=str(entry.path)))
        except TaskError as error:
            tasks.append(PreviewedTask(name=entry.name, path=str(entry.path), refused=str(error)))
    because = {entry.name: "it is filtered out" for entry in others}
    return Preview(options=options.stored(), tasks=tasks, left_out=list(because), left_out_because=because, notes=[])


def _plan(kind: JobKind, entries: Sequence[Entry], options: GymOptions, attempts: int) -> Plan:
    units = make_units([Path(entry.name.replace("/", "_") or "_") for entry in entries], attempts)
    placed = [entry for entry in entries for _ in range(attempts)]
    units = [unit.changed(path=str(entry.path), row=entry.row) for unit, entry in zip(units, placed, strict=True)]
    return Plan(kind=kind, is_gym=True, options=options.stored(), units=units)


def _entries_of(job: Job, known: Sequence[Entry]) -> dict[tuple[str, int], Entry]:
    entries = (
        known or find_entries(dict.fromkeys(unit.path for unit in job.pending())) if job.pending() or known else []
    )
    return {(str(entry.path), entry.row): entry for entry in entries}


def audit(paths: Iterable[str | Path], options: GymAuditOptions, on_progress: OnProgress | None) -> Audit:
    entries, _ = select_entries(paths, options)
    options.check_key(options.reviewer)
    recordings = Recordings(options.runs, entries)
    job = audit_jobs.create_with_baseline(_plan("audit", entries, options, 1), options, options.baseline)
    return finish_audit(job, on_progress, entries, recordings)


def finish_audit(
    job: Job, on_progress: OnProgress | None, known: Sequence[Entry] = (), recordings: Recordings | None = None
) -> Audit:
    options, entries = GymAuditOptions(**job.plan.options), _entries_of(job, known)
    runs = recordings or Recordings(options.runs if entries else (), list(entries.values()))

    async def executor(unit: Unit, context: Context) -> Finished:
        return Finished(await audit_entry(entries[unit.path, unit.row], options, runs, context.once), {})

    return audit_jobs.finish_with(job, options, executor, options.keep_list, on_progress)


def run(
    paths: Iterable[str | Path], options: GymRunOptions, task_filter: TaskFilter | None, on_progress: OnProgress | None
) -> Results:
    chosen, _ = select_entries(paths, options)
    if task_filter:
        names = {entry.name for entry in chosen}
        task_filter = task_filter.changed(
            left_out={name: why for name, why in task_filter.left_out.items() if name in names}
        )
    if not (entries := [entry for entry in chosen if not (task_filter and entry.name in task_filter.left_out)]):
        raise UsageError(f"the audit leaves none of the {len(chosen)} tasks")
    options.check_key(options.model, options.reviewer)
    _recordings(options)
    job = Job.create(_plan("run", entries, options, options.trials).changed(screening=task_filter), options)
    return finish_run(job, on_progress)


def _recordings(options: GymRunOptions) -> Recordings:
    return Recordings([Path(path)] if (path := options.agent.partition(":")[2]) else [])


def finish_run(job: Job, on_progress: OnProgress | None) -> Results:
    options = GymRunOptions(**job.plan.options)

    def prepare() -> Executor:
        from benchvet.gyms.runs.trials import run_entry

        options.check_key(options.model, options.reviewer)
        found = find_entries(dict.fromkeys(unit.path for unit in job.plan.units))
        entries, runs = _entries_of(job, found), _recordings(options)
        return lambda unit, context: run_entry(entries[unit.path, unit.row], options, runs, unit, context)

    return finishing.finish_with(job, options, prepare, None, on_progress)
