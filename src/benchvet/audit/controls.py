"""Run the reference and nop, and learn whether warm grading can be trusted for this task."""

from benchvet.agents.scripted import nop, oracle
from benchvet.audit.blame import earned, outside_cause
from benchvet.audit.results import Control
from benchvet.audit.subject import Subject, together
from benchvet.trials.conditions import Rules
from benchvet.trials.outcome import Outcome


async def run_controls(subject: Subject) -> None:
    await together([_run_reference(subject), _run_nop(subject)])
    subject.repeats += subject.references
    subject.is_warm = subject.warmer.warm_image is not None and subject.trusts(subject.nop)
    reference = subject.reference
    if reference and not subject.trusts(reference):
        subject.is_warm = False
    if subject.is_warm:
        cold = [(nop, subject.nop), *([(oracle, reference)] if reference else [])]
        warm = await together(subject.search(agent) for agent, _ in cold)
        subject.is_warm = all(_agree(outcome, again) for (_, outcome), again in zip(cold, warm, strict=True))
        if subject.is_warm:
            subject.repeats += warm[1:]
        else:
            subject.case.notes.append("warm grading gave another result, so every question was graded cold")


async def _run_reference(subject: Subject) -> None:
    if subject.task.solution:
        subject.references.append(outcome := await subject.confirm(oracle))
        if not subject.trusts(outcome) and not (outcome.status == "unscored" and outside_cause(outcome, subject.task)):
            # A download may have hiccupped, or our own load may have run out the clock.
            subject.references[0] = await subject.confirm(oracle, alone=outside_cause(outcome, subject.task) is None)


async def _run_nop(subject: Subject) -> None:
    async with subject.case.context.slots.take():
        subject.questions += 1
        subject.nop = await subject.warmer.warm_up(subject.conditions)


def _agree(one: Outcome, other: Outcome) -> bool:
    return (one.status, earned(one), set(one.failed_tests)) == (
        other.status,
        earned(other),
        set(other.failed_tests),
    )


async def controls_by_rules(subject: Subject) -> dict[str, dict[str, Control]]:
    """Also tries the other set of rules, since a task may be sound under only one."""
    own = {"nop": subject.nop} | ({"oracle": subject.reference} if subject.reference else {})
    rules = subject.conditions.rules
    found = {rules: own}
    if subject.is_solved:
        other: Rules = "guarded" if rules == "plain" else "plain"
        idle, solved = await together(subject.search(agent, rules=other) for agent in (nop, oracle))
        if not subject.matches(solved):
            solved = await subject.confirm(oracle, rules=other)
        if not subject.matches(solved):
            subject.case.notes.append(f"under {other} rules the reference ends with {solved}")
        found[other] = {"nop": idle, "oracle": solved}
    for name, outcome in own.items():
        subject.case.keep_logs(name, outcome)
    return {name: {agent: Control.of(outcome) for agent, outcome in runs.items()} for name, runs in found.items()}
