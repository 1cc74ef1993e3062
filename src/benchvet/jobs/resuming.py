"""Look over a job before it goes on: for results that a crash tore, and for tasks that have changed."""

import os
from collections import defaultdict
from pathlib import Path
from typing import Any

from benchvet.jobs.store import Job
from benchvet.tasks import files


def review(job: Job) -> list[str]:
    """Returns notes on what has changed."""
    with job.claimed():
        results: dict[str, dict[str, Any]] = job.sound_results()
        by_task = defaultdict(list)
        for unit in job.plan.units if not job.plan.is_gym else ():
            by_task[Path(unit.path)].append(unit)
        notes = []
        for path, units in by_task.items():
            seen = {unit.id: digest for unit in units if (digest := results.get(unit.id, {}).get("task_digest"))}
            if not path.is_dir() or not _was_touched(path, job.plan.created_at.timestamp()):
                continue
            now = files.digest(path) if seen else None
            stale = [unit for unit in units if seen.get(unit.id, now) != now]
            if not any(unit.id in results for unit in units):
                notes.append(f"{path.name} was written to after the job began, and ran as it is now")
            elif stale and all(unit.id in results for unit in units):
                notes.append(f"{path.name} has changed since; its results are of the earlier version")
            elif stale:
                notes.append(f"{path.name} has changed since, so its earlier trials were set aside and run again")
                for unit in stale:
                    job.set_aside(unit, job.unit_folder(unit))
        return notes


def _was_touched(task: Path, since: float) -> bool:
    """Far quicker than a digest."""
    try:
        return os.stat(task).st_ctime > since or any(status.st_ctime > since for _, status in files.walk(task))
    except OSError:
        return False
