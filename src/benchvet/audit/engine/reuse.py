"""Reuse a task's audit for as long as nothing that it rests on has changed."""

import hashlib
import json
import pickle
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

import benchvet
from benchvet.audit.engine.case import Case
from benchvet.audit.results import TaskAudit
from benchvet.cache import cache_dir
from benchvet.findings.model import Finding
from benchvet.jobs.scheduler import Finished
from benchvet.tasks import files

# Downloads rot, so a result ages even when the task does not.
_MAX_AGE = timedelta(days=7)
_NO_EFFECT = {"paths", "categories", "task_set", "datasets", "registry", "include", "exclude", "max_tasks"}
_NO_EFFECT |= {"changed_since", "baseline", "keep_list", "jobs_dir", "job_name"}
_NO_EFFECT |= {"concurrency", "rebuild", "fresh", "cache_limit", "ray"}


@cache
def _code_digest() -> str:
    total = hashlib.sha256()
    for path in sorted(Path(benchvet.__file__).parent.rglob("*")):
        if path.suffix in (".py", ".sh", ".js"):
            total.update(path.read_bytes())
    return total.hexdigest()


class Memory:
    def __init__(self, case: Case, audit: TaskAudit, passing_trial: Path | None) -> None:
        options = case.options
        parts = [audit.path, audit.task_digest, audit.image, _code_digest()]
        parts += [options.model_dump_json(exclude=_NO_EFFECT), files.digest(passing_trial) if passing_trial else None]
        parts += [hashlib.sha256(probe.read_bytes()).hexdigest() for probe in options.probes]
        parts += [finding.summary for finding in case.unit.findings]
        self._case = case
        self._path = cache_dir() / "audits" / hashlib.sha256(json.dumps(parts).encode()).hexdigest()

    def recall(self) -> Finished | None:
        """With its scripts and logs, as a part of this job."""
        with suppress(OSError, ValueError, EOFError, pickle.UnpicklingError):
            folder, text, stored = pickle.loads(self._path.read_bytes())
            audit = TaskAudit.model_validate_json(text)
            if not self._case.options.fresh and timedelta() <= datetime.now(UTC) - audit.audited_at < _MAX_AGE:
                findings = [self._moved(finding, folder) for finding in audit.findings]
                return Finished(audit.changed(findings=findings, reused=True), stored)
        return None

    def _moved(self, finding: Finding, old_folder: str) -> Finding:
        def here(path: str | None) -> str | None:
            return path and self._case.folder + path.removeprefix(old_folder)

        return finding.changed(
            script=here(finding.script),
            logs=here(finding.logs),
            command=self._case.command(f"script:{here(finding.script)}") if finding.script else finding.command,
            witnesses=[each.changed(script=here(each.script)) for each in finding.witnesses],
        )

    def remember(self, finished: Finished) -> None:
        kept = finished.without(self._case.options.secrets())
        audit = kept.result
        assert isinstance(audit, TaskAudit)
        self._path.parent.mkdir(exist_ok=True)
        if audit.verdict == "unchecked" or audit.is_spoiled:
            self._path.unlink(missing_ok=True)
            return
        with suppress(OSError):
            self._path.write_bytes(pickle.dumps((self._case.folder, audit.to_json().decode(), kept.files)))
