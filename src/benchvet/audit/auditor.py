"""Audit one task, from its folder to its verdict."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path

from benchvet.audit.blame import earned, outside_cause
from benchvet.audit.checks.oracle_fails import failure_findings
from benchvet.audit.controls import controls_by_rules, run_controls
from benchvet.audit.options import AuditOptions
from benchvet.audit.registry import CHECKS
from benchvet.audit.results import Control, Repeatability, TaskAudit
from benchvet.audit.subject import Case, Subject
from benchvet.errors import TaskError
from benchvet.findings import Finding
from benchvet.jobs.plan import Unit
from benchvet.jobs.scheduler import Context
from benchvet.sandbox.protocol import Image, SandboxError
from benchvet.scoring.rates import failure_rate_bound
from benchvet.tasks import files
from benchvet.tasks.loading import load_task
from benchvet.tasks.model import Refusal
from benchvet.tasks.support import caveats
from benchvet.trials.environment import furnish
from benchvet.trials.outcome import Kind, Outcome
from benchvet.trials.trial import prepare_image
from benchvet.trials.warm import Warmer


async def audit_unit(options: AuditOptions, unit: Unit, context: Context) -> tuple[TaskAudit, Mapping[str, bytes]]:
    started = time.monotonic()
    audit = TaskAudit(name=Path(unit.path).name, path=unit.path, verdict="unchecked")
    task = load_task(Path(unit.path))
    if isinstance(task, Refusal):
        return audit.changed(reason=task.reason), {}
    case = Case(task, options, unit, context, notes=caveats(task))
    try:
        digest = await asyncio.to_thread(files.digest, task.path)
        audit = audit.changed(task_digest=digest, substituted_bases=case.substituted_bases)
        async with context.slots.take():
            image = await prepare_image(context.backend, options.recipe(task))
        audit = (
            _without_image(audit, case, image) if isinstance(image, Outcome) else await _question(audit, case, image)
        )
    except (TaskError, SandboxError, OSError) as error:
        audit = audit.changed(reason=str(error))
    seconds = round(time.monotonic() - started, 2)
    return audit.changed(notes=case.notes, skipped=case.skipped, seconds=seconds), case.files


def _judged(audit: TaskAudit, findings: list[Finding], unchecked_because: str | None) -> TaskAudit:
    if any(finding.is_defect for finding in findings):
        return audit.changed(verdict="defective", findings=findings)
    verdict = "unchecked" if unchecked_because else "clear"
    return audit.changed(verdict=verdict, reason=unchecked_because, findings=findings)


def _without_image(audit: TaskAudit, case: Case, failure: Outcome) -> TaskAudit:
    controls = {case.options.rules: dict.fromkeys(("oracle", "nop"), Control.of(failure))}
    return _judged(audit.changed(controls=controls), failure_findings(case, failure), f"no image: {failure.cause}")


async def _question(audit: TaskAudit, case: Case, image: Image) -> TaskAudit:
    backend = case.context.backend
    async with AsyncExitStack() as cleanup:
        untouched = await cleanup.enter_async_context(backend.open(image))
        await furnish(untouched, case.task, image)
        conditions = replace(case.options.conditions(), rules=case.options.rules)
        subject = Subject(case, image, untouched, Warmer(backend, case.task, image), conditions)
        cleanup.push_async_callback(subject.discard_snapshots)
        await run_controls(subject)
        findings = [finding for check in CHECKS.values() for finding in await check(subject)]
        controls = await controls_by_rules(subject)
    audit = audit.changed(
        controls=controls,
        repeatability=_repeatability(subject),
        image=image.id,
        unenforced_limits=subject.nop.unenforced,
        questions=subject.questions,
    )
    return _judged(audit, findings, _unchecked_because(subject))


def _repeatability(subject: Subject) -> Repeatability | None:
    counted = list(filter(subject.trusts, subject.repeats))
    if not counted:
        return None
    failures = sum(not outcome.passed for outcome in counted)
    bound = round(failure_rate_bound(len(counted), failures), 4)
    return Repeatability(trials=len(counted), failures=failures, failure_rate_bound=bound)


def _unchecked_because(subject: Subject) -> str | None:
    reference, nop = subject.reference, subject.nop
    if reference and not reference.passed:
        return f"the reference did not pass: {reference}"
    # Once the reference has passed, a verifier that can't finish on an empty workspace simply pays nothing.
    stalled = nop.status == "unscored" and nop.cause and nop.cause.kind in (Kind.TIME_LIMIT, Kind.MISSING_TOOL)
    graded = nop.status == "scored" or subject.trusts(nop) or (stalled and not outside_cause(nop, subject.task))
    if reference is None:
        return "solvability is unchecked: the task has no reference solution" + ("" if graded else f"; nop is {nop}")
    if not graded:
        return f"nop could not be graded: {nop}"
    return f"nop earned {earned(nop):g} once" if earned(nop) > 0 else None
