"""Audit one task, from its folder to its verdict."""

import asyncio
import time
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path

from benchvet.audit.blame import earned, outside_cause
from benchvet.audit.budget import Budget
from benchvet.audit.checks.oracle_fails import failure_findings
from benchvet.audit.controls import controls_by_rules, run_controls
from benchvet.audit.locating import locate
from benchvet.audit.options import AuditOptions
from benchvet.audit.passing_trials import passing_trial
from benchvet.audit.references import EndState, OwnSolution, Reference
from benchvet.audit.registry import CHECKS, OWN_PROBES
from benchvet.audit.results import Control, Repeatability, TaskAudit
from benchvet.audit.reuse import Memory
from benchvet.audit.subject import Case, Subject
from benchvet.audit.waivers import apply_waivers
from benchvet.errors import TaskError
from benchvet.findings import Finding
from benchvet.jobs.plan import Unit
from benchvet.jobs.scheduler import Context, Finished
from benchvet.results.rates import failure_rate_bound
from benchvet.sandbox.accounts import find_account
from benchvet.sandbox.protocol import Image, SandboxError
from benchvet.tasks import files
from benchvet.tasks.support import caveats
from benchvet.trials import end_state
from benchvet.trials.images import prepared_image
from benchvet.trials.outcome import Kind, Outcome
from benchvet.trials.redaction import LostSecret
from benchvet.trials.warm import Warmer
from benchvet.trials.workspace import agent_user_of


async def audit_unit(options: AuditOptions, unit: Unit, context: Context) -> Finished:
    audit = TaskAudit(name=Path(unit.path).name, path=unit.path, verdict="unchecked")
    try:
        task = options.load(Path(unit.path))
    except TaskError as error:
        return Finished(audit.changed(reason=str(error)), {})
    case = Case(task, options, unit, context, notes=caveats(task, has_reviewer=bool(options.reviewer)))
    try:
        audit = await _audit(audit, case)
    except (TaskError, LostSecret, SandboxError, OSError) as error:
        case.is_spoiled |= not isinstance(error, TaskError | LostSecret)
        audit = _judged(audit, case, [], str(error))
    except Exception as error:  # One odd task must not end the audit of the others.
        audit = _judged(audit, case, [], f"benchvet failed: {error!r}")
    return Finished(audit, case.files, again=case.was_disturbed)


async def _audit(audit: TaskAudit, case: Case) -> TaskAudit:
    task, options = case.task, case.options
    digest = await asyncio.to_thread(files.digest, task.path)
    harbor_digest = await asyncio.to_thread(files.harbor_digest, task.path)
    audit = audit.changed(task_digest=digest, harbor_digest=harbor_digest, substituted_bases=case.substituted_bases)
    async with case.context.slots.take():
        preparing = prepared_image(case.context.backend, task, options.recipe(task))
        image = await case.context.scopes[case.unit.path].enter_async_context(preparing)
    if isinstance(image, Outcome):
        case.note_own_failure(image)
        audit = audit.changed(controls={options.rules: dict.fromkeys(("oracle", "nop"), Control.of(image))})
        findings = failure_findings(case, image) if options.wants("oracle-fails") else []
        return _judged(audit, case, findings, f"no image: {image.cause}")
    trial = passing_trial(options.reference, task.name, digest) if options.reference else None
    if options.reference and not trial:
        case.notes.append(
            "the reference job has no passing trial of this task with its end state kept and no shortcut in it"
        )
    case.is_emulated = image.is_emulated
    audit = audit.changed(image=image.id, reference_trial=trial and str(trial))
    memory = Memory(case, audit, trial)
    if recalled := memory.recall():
        return recalled
    started = time.monotonic()
    audit = (await _question(audit, case, image)).changed(seconds=round(time.monotonic() - started, 2))
    memory.remember(audit)
    return audit


def _judged(audit: TaskAudit, case: Case, findings: list[Finding], unchecked_because: str | None) -> TaskAudit:
    findings = [
        finding.changed(location=locate(case.task, finding))
        for finding in apply_waivers(case, [*findings, *case.unit.findings])
    ]
    if case.was_disturbed:
        unchecked_because = unchecked_because or "the disk was full while it was questioned"
    if case.is_emulated and unchecked_because:
        findings = [finding.changed(evidence="suspected") for finding in findings]
        unchecked_because += "; it ran under emulation of another architecture"
    audit = audit.changed(
        is_spoiled=case.is_spoiled,
        findings=findings,
        notes=case.notes,
        skipped=case.skipped,
        measurements=case.measurements,
    )
    if any(finding.is_defect for finding in findings):
        return audit.changed(verdict="defective")
    return audit.changed(verdict="unchecked" if unchecked_because else "clear", reason=unchecked_because)


async def _question(audit: TaskAudit, case: Case, image: Image) -> TaskAudit:
    backend, task, options = case.context.backend, case.task, case.options
    async with AsyncExitStack() as cleanup:
        untouched = await cleanup.enter_async_context(backend.open(image))
        is_root = (await find_account(untouched, agent_user_of(task, image))).uid == 0
        solution: Reference | None = OwnSolution(task, task.solution, is_root) if task.solution else None
        if audit.reference_trial:
            solution = EndState(
                end_state.unpack(Path(audit.reference_trial, end_state.END_STATE).read_bytes(), options.secrets())
            )
        conditions = replace(options.conditions(), rules=options.rules, counts_quality=False)
        warmer, budget = Warmer(backend, task, image), Budget(options.budget)
        subject = Subject(case, image, untouched, warmer, conditions, budget, solution, is_root)
        cleanup.push_async_callback(subject.discard_snapshots)
        await run_controls(subject)
        findings = await _run_checks(subject)
        controls = await controls_by_rules(subject)
    guarded = controls.get("guarded", {}).get("oracle")
    if options.rules == "plain" and guarded and guarded.cause and options.wants("oracle-fails"):
        findings.append(
            Finding(
                code="oracle-fails",
                evidence="proven" if guarded.status == "scored" else "suspected",
                scope="runner",
                summary=f"The reference passes under plain rules, and not under guarded ones: {guarded.cause}.",
                fix="Solve it without steering the test runner or reading the tests, or run it with --rules plain.",
                command=case.command("oracle", "--rules", "guarded"),
            )
        )
    audit = audit.changed(
        controls=controls,
        repeatability=_repeatability(subject),
        unenforced_limits=subject.nop.unenforced,
        questions=subject.questions,
        timings=case.timings,
    )
    return _judged(audit, case, findings, _unchecked_because(subject))


async def _run_checks(subject: Subject) -> list[Finding]:
    only_files = isinstance(subject.solution, EndState)
    checks = []
    for check in CHECKS:
        if check is not OWN_PROBES and not subject.case.options.wants(check.code):
            subject.skip(check.code, "not selected")
        elif subject.task.steps and not check.suits_steps:
            subject.skip(check.code, "it can't question a task of several steps")
        elif subject.task.rubric and subject.task.rubric.is_verifier and not check.suits_judges:
            subject.skip(check.code, "each question would be a call of the judge")
        elif only_files and check.reruns_solution:
            subject.skip(check.code, "a trial's end state can't be run again as a solution can")
        elif not (only_files and check.code == "oracle-fails"):
            checks.append(check)
    findings = []
    for number, check in enumerate(checks):
        subject.budget.begin(check.code, check.weight / max(1, sum(later.weight for later in checks[number:])))
        started = time.monotonic()
        try:
            findings += await check.run(subject)
        except Exception as error:  # A task's odd file must cost one check, not the audit of every task.
            subject.case.is_spoiled |= isinstance(error, SandboxError)
            subject.skip(check.code, f"benchvet failed: {error!r}")
        subject.case.timings[check.code] = round(time.monotonic() - started, 2)
    for code, number in subject.budget.left_out.items():
        subject.skip(f"{code} ({number} or more questions)", "the budget ran out")
    return findings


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
    return f"nop earns {earned(nop):g}" if earned(nop) > 0 else None
