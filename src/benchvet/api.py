"""The public API. Each function blocks until it is done, and raises `UsageError` for a wrong call."""

import os
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Literal

from benchvet.agents.protocol import Agent
from benchvet.agents.registry import find_agent, read_script
from benchvet.agents.scripted import Script
from benchvet.audit.explain import Explanation, explain_code
from benchvet.audit.options import AuditOptions
from benchvet.audit.results import TaskAudit
from benchvet.audit.views import Audit
from benchvet.errors import UsageError
from benchvet.findings import Finding
from benchvet.jobs.options import Options, RunOptions
from benchvet.jobs.plan import Plan, make_units, select_tasks
from benchvet.jobs.preview import Preview, preview_tasks
from benchvet.jobs.runs import TrialResult, run_unit
from benchvet.jobs.scheduler import OnProgress, Progress, execute
from benchvet.jobs.store import Job
from benchvet.jobs.views import Results
from benchvet.sandbox.backends import require_backend
from benchvet.sandbox.native.doctor import Capability, examine
from benchvet.sandbox.protocol import SandboxError

__all__ = [
    "Audit",
    "AuditOptions",
    "Capability",
    "Explanation",
    "Finding",
    "Preview",
    "Progress",
    "Results",
    "RunOptions",
    "SandboxError",
    "TaskAudit",
    "TrialResult",
    "UsageError",
    "audit",
    "doctor",
    "explain",
    "preview",
    "results",
    "resume",
    "run",
]

Paths = str | Path | Iterable[str | Path]
_KEPT_SCRIPT = "agent-script"


def run(paths: Paths, options: RunOptions | None = None, on_progress: OnProgress | None = None) -> Results:
    """Run an agent on the tasks under some paths."""
    options = (options or RunOptions()).located()
    agent = find_agent(options.agent)
    job = _create("run", paths, options, options.trials)
    if isinstance(agent, Script):
        (job.folder / _KEPT_SCRIPT).write_bytes(agent.content)
    return _finish_run(job, agent, options, on_progress)


def audit(paths: Paths, options: AuditOptions | None = None, on_progress: OnProgress | None = None) -> Audit:
    """Give a verdict on each task under some paths."""
    options = (options or AuditOptions()).located()
    return _finish_audit(_create("audit", paths, options, 1), options, on_progress)


def resume(job: str | Path, on_progress: OnProgress | None = None) -> Results | Audit:
    """Run what an interrupted job has not finished."""
    opened = Job.open(job)
    if opened.plan.kind == "audit":
        return _finish_audit(opened, AuditOptions(**opened.plan.options), on_progress)
    options, script = RunOptions(**opened.plan.options), opened.folder / _KEPT_SCRIPT
    agent = read_script(script) if script.exists() else find_agent(options.agent)
    return _finish_run(opened, agent, options, on_progress)


def results(jobs: Paths, k: Sequence[int] = ()) -> Results:
    """The trials of stored runs, finished or not, with their statistics."""
    return Results.of([Job.open(folder) for folder in dict.fromkeys(map(os.path.abspath, _listed(jobs)))], k)


def preview(paths: Paths, options: Options | None = None) -> Preview:
    """Load the tasks and run nothing."""
    options = (options or RunOptions()).located()
    if isinstance(options, RunOptions):
        find_agent(options.agent)
    return preview_tasks(_listed(paths), options)


def explain(code: str) -> Explanation:
    """Why a finding matters, with a bad and a good example."""
    return explain_code(code)


def doctor() -> list[Capability]:
    """What this machine can run."""
    return examine()


def _listed(paths: Paths) -> list[str | Path]:
    return [paths] if isinstance(paths, str | Path) else list(paths)


def _create(kind: Literal["run", "audit"], paths: Paths, options: Options, attempts: int) -> Job:
    tasks, _ = select_tasks(_listed(paths), options)
    require_backend(options.sandbox)
    return Job.create(
        Plan(kind=kind, options=options.model_dump(mode="json"), units=make_units(tasks, attempts)), options
    )


def _finish_run(job: Job, agent: Agent, options: RunOptions, on_progress: OnProgress | None) -> Results:
    execute(job, options, partial(run_unit, agent, options), on_progress)
    return Results.of([job], ())


def _finish_audit(job: Job, options: AuditOptions, on_progress: OnProgress | None) -> Audit:
    from benchvet.audit.auditor import audit_unit  # The checks bring libraries that a run does not need.

    execute(job, options, partial(audit_unit, options), on_progress)
    return Audit.of(job)
