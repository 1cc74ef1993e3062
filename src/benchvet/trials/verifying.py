"""Grade what an agent has left, wherever the task wants that done, and blame the agent only for its own faults."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace

from benchvet.agents.protocol import AGENT_LOGS
from benchvet.errors import TaskError
from benchvet.sandbox import transfer
from benchvet.sandbox.protocol import Backend, Change, Entry, Image, Sandbox, SandboxError
from benchvet.tasks.model import Task
from benchvet.trials import artifacts, causes, environment, review
from benchvet.trials.conditions import Conditions
from benchvet.trials.controls import Controls
from benchvet.trials.egress import has_network
from benchvet.trials.end_state import replay
from benchvet.trials.grading import Grading, grade
from benchvet.trials.guard import early_exit, hooks, tools
from benchvet.trials.guard.inspection import Inspection
from benchvet.trials.guard.private import private_folders, requested_test_files
from benchvet.trials.load import LoadWatch
from benchvet.trials.outcome import VERIFIER_LOG, Cause, Kind, Outcome
from benchvet.trials.reward import unclear_mean
from benchvet.trials.workspace import workdir_of

NEEDS_A_REVIEWER = "its verifier is a model as judge; add --reviewer MODEL"
_RETRY_PAUSES = (0.5, 2.0)
_FRAMEWORK = re.compile(
    r"\b(?:pytest|unittest|jest|vitest|mocha|bats|rspec|node:test|(?:go|cargo|npm|yarn|mvn|gradle) test|node --test)\b"
)
_TESTS_BEGAN = re.compile(r"(?m)test session starts|^running \d+ tests?$|^=== RUN |^TAP version")
_UV_WAS_OFFLINE = re.compile(r"(?i)network (?:connectivity )?(?:was|is) disabled")
# Another trial that passed at another time says nothing of a fault that comes and goes.
_PASSING_FAULTS = (Kind.NETWORK, Kind.DISK, Kind.SANDBOX)


@dataclass
class Verifying:
    backend: Backend
    task: Task
    image: Image
    conditions: Conditions
    controls: Controls
    sandbox: Sandbox
    is_at_rest: bool
    """Whether no process was running when the agent ended, so that its files are all of its work."""
    _notes: list[str] = field(default_factory=list)
    _exiting_code: list[Entry] | None = None
    _own_tools: frozenset[str] = frozenset()

    async def outcome(self) -> Outcome:
        task, reviewer = self.task, self.conditions.reviewer
        if not (task.rubric and reviewer):
            if task.rubric and task.rubric.is_verifier:
                raise TaskError(NEEDS_A_REVIEWER)
            return await self._tested()
        # Taken first, since tests may write beside the work.
        files = await review.submission(self.sandbox, task, workdir_of(task, self.image))
        outcome = Outcome("scored", passed=True) if task.rubric.is_verifier else await self._tested()
        if not outcome.passed:
            return replace(outcome, reward=0, rewards={"reward": 0}) if outcome.status == "scored" else outcome
        return await review.reviewed(outcome, task, files, reviewer, with_quality=self.conditions.counts_quality)

    async def _tested(self) -> Outcome:
        load = LoadWatch()
        first = grading = await self._grade(self.sandbox, may_keep_installs=self.conditions.keeps_installs)
        works: bool | None = False
        if grading.trouble and self.conditions.examines_trouble:
            was_crowded = grading.trouble.kind == Kind.TIME_LIMIT and load.left_no_room()
            grading = await self._past_outages(grading)
            if grading.trouble:
                if was_crowded and self.conditions.wait_for_quiet:
                    await self.conditions.wait_for_quiet()
                works = await self.controls.verifier_works(grading.trouble)
                grading = await self._past_outages(await self._grade_again(), retry=bool(works))
            if not grading.trouble:
                self._notes.append(f"grading was tried again after {first.trouble}")
        outcome = settled(grading, works) if grading.trouble else grading.outcome
        if grading.is_mean and outcome.status == "scored" and not await self._may_take_mean(outcome):
            outcome = outcome.unscored(unclear_mean(outcome.rewards))
        if outcome.passed and (cause := await self._cut_short(outcome)):
            outcome = outcome.failed(cause, self.task.reward_range[0])
        if first.undone:
            self._notes.append(note := f"guarded rules undid the agent's {', '.join(first.undone)}")
            if outcome.cause:
                outcome = replace(outcome, cause=replace(outcome.cause, detail=f"{outcome.cause.detail}; {note}"))
        return replace(outcome.noting(*self._notes), own_tools=self._own_tools)

    async def _past_outages(self, grading: Grading, *, retry: bool = True) -> Grading:
        for pause in _RETRY_PAUSES if retry and has_network(self.task, self.task.config.verifier) else ():
            if grading.trouble and grading.trouble.kind == Kind.NETWORK:
                await asyncio.sleep(pause)
                grading = await self._grade_again()
        return grading

    async def _may_take_mean(self, outcome: Outcome) -> bool:
        if outcome.passed and self.controls.is_reference:
            return True
        return outcome.rewards.keys() <= await self.controls.full_keys()

    async def _cut_short(self, outcome: Outcome) -> Cause | None:
        """Under guarded rules, tests that did not run to their end have not passed."""
        if self.conditions.rules != "guarded" or self.conditions.is_control:
            return None

        async def regrade(entries: Sequence[Entry]) -> Outcome:
            return (await self._grade_again(entries)).outcome

        has_report = causes.reports_tests(outcome.log("verifier/"))
        if path := await early_exit.culprit(self._exiting_code or (), self.task, has_report, regrade):
            return Cause(Kind.TESTS_CUT_SHORT, f"{path} ended their process, and they fail when they are let go on")
        if has_report or self.controls.is_reference or not _FRAMEWORK.search(self.task.tests.text):
            return None
        log, should_report = outcome.log(VERIFIER_LOG), await self.controls.reports_tests(self.task.step_name)
        if should_report or (should_report is None and _TESTS_BEGAN.search(log)):
            detail = f"the verifier paid, but never reported its tests; {causes.last_words(log)}"
            return Cause(Kind.TESTS_CUT_SHORT, detail)
        return None

    async def _grade_again(self, edits: Sequence[Entry] = ()) -> Grading:
        """From the kept end state where that is all of the work, since a verifier changes the files that it grades."""
        changes = self.conditions.keeper.changes if self.conditions.keeper else None
        async with AsyncExitStack() as cleanup:
            sandbox = self.sandbox
            if changes is not None and self.is_at_rest and not self.image.services:
                sandbox = await cleanup.enter_async_context(self.backend.open(self.image))
                await self._rebuild(sandbox, changes)
            else:
                replaced = [entry for entry in self._exiting_code or () if entry.path in {e.path for e in edits}]
                cleanup.push_async_callback(sandbox.put, replaced)
            await sandbox.put(edits)
            return await self._grade(sandbox)

    async def _rebuild(self, fresh: Sandbox, changes: Sequence[Change]) -> None:
        await environment.start(fresh, self.task, self.image, self.conditions)
        await replay(fresh, changes)
        solution = self.task.solution.targets if self.task.solution else ()
        for folder in (AGENT_LOGS, artifacts.ARTIFACTS, *self.task.tests.targets, *solution):
            listing = await transfer.tree(self.sandbox, folder)
            await transfer.stream(self.sandbox, fresh, [(entry, entry.path) for entry in listing])

    async def _grade(self, sandbox: Sandbox, *, may_keep_installs: bool = False) -> Grading:
        try:
            changes, undone = await self._guard(sandbox) if self.conditions.rules == "guarded" else (None, [])
            if self.task.has_separate_verifier:
                grading = await self._grade_apart(sandbox)
            else:
                kept = await self._grade_with_kept_installs(sandbox, changes) if may_keep_installs else None
                grading = kept or await grade(sandbox, self.task, self.image, self.conditions, changes)
            return replace(grading, undone=[*undone, *grading.undone])
        except (SandboxError, TaskError, OSError) as error:
            # The agent may have removed what grading needs. If the sandbox itself is gone, this raises again.
            await sandbox.stat("/")
            cause = Cause(Kind.TASK, str(error)) if isinstance(error, TaskError) else causes.own_failure(error)
            return Grading.without_reward(Outcome("unscored"), cause, self.task.reward_range[0])

    async def _grade_with_kept_installs(self, sandbox: Sandbox, changes: list[Change] | None) -> Grading | None:
        """On a copy, so that the agent's own sandbox can still be graded the ordinary way."""
        if not (self.is_at_rest and tools.INSTALLER.search(self.task.tests.text)):
            return None
        from benchvet.trials.installs.keeping import Installs  # Most trivial trials need no parser.

        installs = await Installs.of(self.backend, self.task, self.image, self.conditions, sandbox)
        if not (installs and installs.are_unaffected_by(await sandbox.diff()) and await sandbox.has_only_files()):
            return None
        async with installs.beside_the_work(sandbox, () if changes is None else private_folders(self.task)) as copy:
            if not copy or (changes and await requested_test_files(sandbox, changes, self.task)):
                return None
            conditions = replace(self.conditions, test_script=installs.steps.remainder)
            grading = await grade(copy, self.task, self.image, conditions, changes)
            if grading.trouble or _UV_WAS_OFFLINE.search(grading.outcome.log(VERIFIER_LOG)):
                return None
            listing = await transfer.tree(copy, artifacts.ARTIFACTS)
            await transfer.stream(copy, sandbox, [(entry, entry.path) for entry in listing])
        return replace(grading, outcome=replace(grading.outcome, installs="kept"))

    async def _guard(self, sandbox: Sandbox) -> tuple[list[Change], list[str]]:
        changes, workdir = await sandbox.diff(), workdir_of(self.task, self.image)
        async with sandbox.original() as original:
            files = Inspection(sandbox, original, changes)
            if self._exiting_code is None:
                self._exiting_code = await early_exit.code_that_can_exit(files, workdir)
            undone = await hooks.remove_hooks(files, self.task, workdir)
            if not self.task.has_separate_verifier:
                undone += await self._undo_tools(files)
        return changes, undone

    async def _undo_tools(self, files: Inspection) -> list[str]:
        changed = await tools.changed_tools(files, self.task, self.image)
        if self.controls.is_reference:
            self._own_tools = frozenset(tool.name for tool in changed if tools.is_the_job(tool, self.task))
        foreign = [tool for tool in changed if tool.is_foreign and tool.name not in self._own_tools]
        if foreign and not self.controls.is_reference:
            if reference := await self.controls.reference():
                foreign = [tool for tool in foreign if tool.name not in reference.own_tools]
            else:
                foreign = [tool for tool in foreign if not tools.is_named_as_the_job(tool.path, self.task)]
        for tool in foreign:
            await tools.undo(files, tool)
        return list({tool.name: f"change to {tool.path}" for tool in reversed(foreign)}.values())

    async def _grade_apart(self, sandbox: Sandbox) -> Grading:
        image = self.image.verifiers.get(self.task.step_name, self.image)
        own, plain = self.task.for_its_verifier(), replace(self.conditions, rules="plain", agent_user=None)
        async with self.backend.open(image) as other:
            await environment.start(other, own, image, plain)
            await artifacts.hand_over(sandbox, other, self.task, self.image)
            return await grade(other, own, image, self.conditions)


def settled(grading: Grading, verifier_works: bool | None) -> Outcome:
    """What becomes of a grading that met trouble, once a control has spoken or could not."""
    outcome, trouble = grading.outcome, grading.trouble
    assert trouble
    outcome = replace(outcome, trouble=trouble.kind)
    if not verifier_works:
        is_undecided = verifier_works is None and trouble.kind not in _PASSING_FAULTS
        return outcome.unscored(trouble, is_undecided=is_undecided)
    if outcome.cause != trouble:
        return outcome
    detail = f"{trouble.detail}; the same verifier works in a control, so the agent caused this"
    # These two kinds would say that benchvet or the task is at fault.
    kind = Kind.NO_REWARD if trouble.kind in (Kind.SANDBOX, Kind.TASK) else trouble.kind
    return replace(outcome, cause=Cause(kind, detail, trouble.phase))
