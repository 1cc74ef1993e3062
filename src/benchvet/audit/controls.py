"""Run the reference and nop, and learn whether warm grading can be trusted for this task."""

from dataclasses import replace

from benchvet.agents.scripted import nop
from benchvet.audit.blame import earned, outside_cause
from benchvet.audit.brief import named_paths
from benchvet.audit.results import Control
from benchvet.audit.subject import Solved, Subject, together
from benchvet.sandbox.protocol import Change, Sandbox
from benchvet.trials.conditions import Hook, Rules
from benchvet.trials.end_state import agents_changes, with_content
from benchvet.trials.outcome import Outcome
from benchvet.trials.workspace import is_clutter
from benchvet.variants.registry import MAX_BYTES

_MOST_FILES_READ = 300


async def run_controls(subject: Subject) -> None:
    await together([_run_reference(subject), _run_nop(subject)])
    subject.repeats += subject.references
    reference = subject.reference
    if reference and not subject.trusts(reference):
        return
    full_keys = frozenset(reference.rewards if reference and reference.passed else ())
    subject.conditions = replace(subject.conditions, full_keys=full_keys)
    subject.is_warm = subject.warmer.warm_image is not None and subject.trusts(subject.nop)
    if subject.is_warm:
        again = [subject.search(nop), *([_solve_for_forks(subject)] if reference else [])]
        warm = await together(again)
        subject.is_warm = all(map(_agree, (subject.nop, reference), warm))
        if subject.is_warm:
            subject.repeats += warm[1:]
            return
        subject.case.notes.append("warm grading gave another result, so every question was graded cold")
    if reference and reference.passed:
        subject.references.append(outcome := await _solve_for_forks(subject))
        subject.repeats.append(outcome)


def _keep_work(subject: Subject, *, snapshot: bool) -> Hook:
    named = named_paths(subject.task.instruction)

    def worth_reading(change: Change) -> bool:
        path, fits = change.entry.path, change.entry.size <= MAX_BYTES
        if is_clutter(path, subject.workdir, *named):
            return False
        if not fits and path.rpartition("/")[2] in subject.task.instruction:
            subject.skip(f"questions about {path}", f"it is over the limit of {MAX_BYTES >> 20} MiB")
        return fits

    async def keep(sandbox: Sandbox) -> None:
        changes = [change for change in await agents_changes(sandbox) if worth_reading(change)]
        changes.sort(key=lambda change: change.entry.path.rpartition("/")[2] not in subject.task.instruction)
        read = [await with_content(sandbox, change) for change in changes[:_MOST_FILES_READ]]
        subject.solved.append(Solved(read, await sandbox.snapshot() if snapshot else None))

    return keep


async def _solve_for_forks(subject: Subject) -> Outcome:
    return await subject.search(subject.oracle, before_grading=(_keep_work(subject, snapshot=True),))


async def _run_reference(subject: Subject) -> None:
    if not subject.solution:
        return
    keep = (_keep_work(subject, snapshot=False),)
    outcome = await subject.confirm(subject.oracle, before_grading=keep)
    outside = outside_cause(outcome, subject.task)
    if not outcome.passed and not (outcome.status == "unscored" and outside):
        # A download may have hiccupped, or our own load may have run out the clock or failed a test of speed.
        subject.references += [outcome] * subject.trusts(outcome)
        subject.solved.clear()
        outcome = await subject.confirm(subject.oracle, alone=outside is None, before_grading=keep)
        subject.minds_load = outside is None and outcome.passed
    subject.references.append(outcome)


async def _run_nop(subject: Subject) -> None:
    async with subject.case.context.slots.take():
        subject.questions += 1
        subject.nop = subject.case.note_own_failure(await subject.warmer.warm_up(subject.conditions))


def _agree(one: Outcome | None, other: Outcome) -> bool:
    def verdict(outcome: Outcome) -> object:
        return outcome.trouble or outcome.status, earned(outcome), set(outcome.failed_tests)

    return one is not None and verdict(one) == verdict(other)


async def controls_by_rules(subject: Subject) -> dict[str, dict[str, Control]]:
    """Also tries the other set of rules, since a task may be sound under only one."""
    own = {"nop": subject.nop} | ({"oracle": subject.reference} if subject.reference else {})
    rules = subject.conditions.rules
    found = {rules: own}
    if subject.is_solved:
        other: Rules = "guarded" if rules == "plain" else "plain"
        agents = (nop, subject.oracle)
        idle, solved = await together(subject.search(agent, rules=other, optional=False) for agent in agents)
        if not subject.matches(solved):
            solved = await subject.confirm(subject.oracle, alone=True, rules=other)
        if not subject.matches(solved):
            subject.case.notes.append(f"under {other} rules the reference ends with {solved}")
        found[other] = {"nop": idle, "oracle": solved}
    for name, outcome in own.items():
        subject.case.keep_logs(name, outcome)
    return {name: {agent: Control.of(outcome) for agent, outcome in runs.items()} for name, runs in found.items()}
