"""Reuse a task's audit for as long as nothing that it rests on has changed."""

import hashlib
import json
import pickle
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

from benchvet.audit.results import TaskAudit
from benchvet.audit.subject import Case
from benchvet.cache import cache_dir
from benchvet.jobs.scheduler import Finished
from benchvet.tasks import files

# Downloads rot, so a result ages even when the task does not.
_MAX_AGE = timedelta(days=7)
_NO_EFFECT = {"paths", "categories", "task_set", "datasets", "registry", "include", "exclude", "max_tasks"}
_NO_EFFECT |= {"changed_since", "baseline", "keep_list", "jobs_dir", "job_name"}
_NO_EFFECT |= {"concurrency", "rebuild", "fresh", "cache_limit", "ray"}


@cache
def _code_digest() -> str:
    package, total = Path(__file__).parents[1], hashlib.sha256()
    for path in sorted(package.rglob("*")):
        if path.suffix in (".py", ".sh"):
            total.update(path.read_bytes())
    return total.hexdigest()


class Memory:
    def __init__(self, case: Case, audit: TaskAudit, passing_trial: Path | None) -> None:
        options = case.options
        parts = [audit.path, audit.task_digest, audit.image, _code_digest()]
        parts += [options.model_dump_json(exclude=_NO_EFFECT), files.digest(passing_trial) if passing_trial else None]
        parts += [hashlib.sha256(probe.read_bytes()).hexdigest() for probe in options.probes]
        parts += [finding.summary for finding in case.unit.findings]
        self._case, self._folder = case, str(case.context.job.unit_folder(case.unit))
        self._path = cache_dir() / "audits" / hashlib.sha256(json.dumps(parts).encode()).hexdigest()

    def recall(self) -> TaskAudit | None:
        """Also brings the scripts and logs into this job."""
        with suppress(OSError, ValueError, EOFError, pickle.UnpicklingError):
            folder, text, stored = pickle.loads(self._path.read_bytes())
            audit = TaskAudit.model_validate_json(text)
            if not self._case.options.fresh and timedelta() <= datetime.now(UTC) - audit.audited_at < _MAX_AGE:
                self._case.files |= stored
                findings = [self._case.moved(finding, folder) for finding in audit.findings]
                return audit.changed(findings=findings, reused=True)
        return None

    def remember(self, audit: TaskAudit) -> None:
        self._path.parent.mkdir(exist_ok=True)
        if audit.verdict == "unchecked" or audit.is_spoiled:
            self._path.unlink(missing_ok=True)
            return
        kept = Finished(audit, self._case.files).without(self._case.options.secrets())
        assert kept.result
        with suppress(OSError):
            self._path.write_bytes(pickle.dumps((self._folder, kept.result.to_json().decode(), kept.files)))
