"""Audit one task, from its folder to its verdict."""

import asyncio
import time
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path

from benchvet.audit.engine.asker import Asker
from benchvet.audit.engine.budget import Budget
from benchvet.audit.engine.case import Case, Log
from benchvet.audit.engine.references import EndState, OwnSolution, Reference
from benchvet.audit.engine.reuse import Memory
from benchvet.audit.evidence.gathering import gather
from benchvet.audit.options import AuditOptions
from benchvet.audit.passing_trials import passing_trial
from benchvet.audit.results import Control, TaskAudit
from benchvet.audit.rule import TaskRule
from benchvet.audit.rules import oracle_fails, own_probes
from benchvet.audit.spec.corrections import corrections_of
from benchvet.audit.strength import strength_of
from benchvet.audit.waivers import apply_waivers
from benchvet.errors import TaskError
from benchvet.findings.codes import TASK_CODES
from benchvet.findings.coverage import COMPLETE, NOT_SELECTED, Coverage, failed
from benchvet.findings.rules import Examination, Result, module_of, run_rules
from benchvet.jobs.plan import Unit
from benchvet.jobs.scheduler import Context, Finished
from benchvet.sandbox.accounts import find_account
from benchvet.sandbox.protocol import Image, SandboxError
from benchvet.tasks import files
from benchvet.tasks.support import caveats
from benchvet.trials import end_state
from benchvet.trials.images import prepared_image
from benchvet.trials.outcome import Outcome
from benchvet.trials.redaction import LostSecret
from benchvet.trials.warm import Warmer
from benchvet.trials.workspace import agent_user_of

_MOST_PARTS_STORED = 200
RULES: list[TaskRule] = [module_of("benchvet.audit.rules", code).RULE for code in TASK_CODES]


async def audit_unit(options: AuditOptions, unit: Unit, context: Context) -> Finished:
    audit = TaskAudit(name=Path(unit.path).name, path=unit.path, verdict="unchecked")
    try:
        task = options.load(Path(unit.path))
        corrections_of(task)
    except TaskError as error:
        return Finished(audit.judged([], _none_ran(options, "the task did not load"), str(error)), {})
    auditing = _TaskUnderAudit(Case(task, options, unit, context), audit)
    try:
        return await auditing.run()
    except (TaskError, LostSecret) as error:
        return auditing.ended_early(str(error))
    except (SandboxError, OSError) as error:
        auditing.log.has_crashed_in_the_sandbox = True
        return auditing.ended_early(str(error))
    except Exception as error:  # One odd task must not end the audit of the others.
        return auditing.ended_early(f"benchvet failed: {error!r}")


def _none_ran(options: AuditOptions, why: str) -> dict[str, Coverage]:
    return {code: failed(why) if options.wants(code) else NOT_SELECTED for code in TASK_CODES}


class _TaskUnderAudit:
    def __init__(self, case: Case, audit: TaskAudit) -> None:
        self.case, self.audit = case, audit
        self.log = Log("controls", case.folder, notes=caveats(case.task, has_reviewer=bool(case.options.reviewer)))
        self.rule_logs: list[Log] = []
        self.is_emulated = False

    async def run(self) -> Finished:
        case, task, options = self.case, self.case.task, self.case.options
        digest = await asyncio.to_thread(files.digest, task.path)
        harbor_digest = await asyncio.to_thread(files.harbor_digest, task.path)
        self._note(task_digest=digest, harbor_digest=harbor_digest, substituted_bases=case.substituted_bases)
        case.announce("image")
        async with case.context.slots.take(is_long=True):
            preparing = prepared_image(case.context.backend, task, options.recipe(task))
            image = await case.context.scopes[case.unit.path].enter_async_context(preparing)
        if isinstance(image, Outcome):
            return self._without_image(image)
        trial = passing_trial(options.reference, task.name, digest) if options.reference else None
        if options.reference and not trial:
            self.log.notes.append(
                "the reference job has no passing trial of this task with its end state kept and no shortcut in it"
            )
        self.is_emulated = image.is_emulated
        self._note(image=image.id, reference_trial=trial and str(trial))
        memory = Memory(case, self.audit, trial)
        if recalled := memory.recall():
            return recalled
        finished = await self._examine(image)
        memory.remember(finished)
        return finished

    def _note(self, **facts: object) -> None:
        self.audit = self.audit.changed(**facts)

    def _without_image(self, failure: Outcome) -> Finished:
        options = self.case.options
        self._note(controls={options.rules: dict.fromkeys(("oracle", "nop"), Control.of(self.log.record(failure)))})
        coverage, findings = _none_ran(options, "the task has no image"), list(self.case.unit.findings)
        if options.wants("oracle-fails"):
            coverage["oracle-fails"] = COMPLETE
            findings += oracle_fails.failure_findings(self.case, self.log, failure)
        return self._judged(Examination(Result(findings), coverage), f"no image: {failure.cause}")

    def ended_early(self, why: str) -> Finished:
        coverage = _none_ran(self.case.options, "the audit ended early")
        return self._judged(Examination(Result(self.case.unit.findings), coverage), why)

    async def _examine(self, image: Image) -> Finished:
        started, options = time.monotonic(), self.case.options
        async with AsyncExitStack() as cleanup:
            evidence, asker = await gather(await self._asker(image, cleanup), cleanup)

            async def apply(rule: TaskRule) -> Result:
                self.rule_logs.append(log := Log(rule.code, self.case.folder))
                return await rule.apply(evidence, asker, log)

            rules = [*RULES, own_probes.RULE] if options.probes else RULES
            examination = await run_rules(rules, lambda code: code not in TASK_CODES or options.wants(code), apply)
        self._note(
            controls=evidence.controls.by_rules,
            repeatability=evidence.controls.repeatability,
            unenforced_limits=asker.nop.unenforced,
            strength=strength_of(examination.result.wrong_answers, evidence.trace),
            tests_not_run=evidence.trace.tests_not_run,
            work=[str(part) for part in evidence.work.parts[:_MOST_PARTS_STORED]],
            seconds=round(time.monotonic() - started, 2),
        )
        return self._judged(examination, evidence.controls.doubt)

    async def _asker(self, image: Image, cleanup: AsyncExitStack) -> Asker:
        case, task, options = self.case, self.case.task, self.case.options
        untouched = await cleanup.enter_async_context(case.context.backend.open(image))
        is_root = (await find_account(untouched, agent_user_of(task, image))).uid == 0
        solution: Reference | None = OwnSolution(task, task.solution, is_root) if task.solution else None
        if trial := self.audit.reference_trial:
            solution = EndState(end_state.unpack(Path(trial, end_state.END_STATE).read_bytes(), options.secrets()))
        conditions = replace(options.conditions(), rules=options.rules, counts_quality=False)
        warmer = Warmer(case.context.backend, task, image, cleanup)
        budget = Budget(case.context.slots, task.config.environment.cpus)
        return Asker(case, self.log, image, untouched, warmer, conditions, budget, solution, is_root)

    def _judged(self, examination: Examination, doubt: str | None) -> Finished:
        logs, result = [self.log, *self.rule_logs], examination.result
        findings, about_waivers = apply_waivers(self.case.task, result.findings)
        if was_disturbed := any(log.was_disturbed for log in logs):
            doubt = doubt or "the disk was full while it was questioned"
        if self.is_emulated and doubt:
            findings = [finding.changed(evidence="suspected") for finding in findings]
            doubt += "; it ran under emulation of another architecture"
        self._note(
            is_spoiled=any(log.is_spoiled for log in logs),
            notes=list(dict.fromkeys([*self.log.notes, *result.notes, *about_waivers])),
            measurements=list(result.measurements),
            questions=sum(log.questions for log in logs),
            timings=examination.seconds,
        )
        kept = {name: content for log in logs for name, content in log.files.items()}
        return Finished(self.audit.judged(findings, examination.coverage, doubt), kept, again=was_disturbed)
