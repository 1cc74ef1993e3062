"""Stored jobs with chosen contents, for the commands that only read them."""

from datetime import UTC, datetime
from pathlib import Path

from benchvet import api
from benchvet.jobs.plan import Plan, Unit
from benchvet.jobs.store import Job


def _store(folder, kind, results, files):
    units = [Unit(id=f"unit__{number}", path="") for number in range(len(results))]
    job = Job.create(Plan(kind=kind, options={}, units=units), api.RunOptions(jobs_dir=folder))
    for unit, result in zip(units, results, strict=True):
        job.store(unit, result, files or {})
    return job.folder


def trial(task, reward, **more):
    ending = {"status": "errored"} if reward is None else {"status": "scored", "reward": reward, "passed": reward == 1}
    about = {"id": task, "task": task, "task_path": f"/tasks/{task}", "agent": "agent", "started_at": datetime.now(UTC)}
    return api.TrialResult(**about | ending | more)


def stored_run(folder, trials, files=None):
    return _store(folder, "run", trials, files)


def audited(name, *codes, text="text", **more):
    about = {"summary": text, "fix": text, "diff": text, "command": text, "logs": "log"}
    findings = [api.Finding(code=code, evidence="proven", **about) for code in codes]
    known = {"name": name, "path": str(Path("/tasks", name)), "verdict": "defective" if codes else "clear"}
    return api.TaskAudit(**known | {"findings": findings, "questions": 9} | more)


def stored_audit(folder, tasks, files=None):
    return _store(folder, "audit", tasks, files)
