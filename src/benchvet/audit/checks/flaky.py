"""flaky: the same solution gets different rewards."""

from collections import Counter
from collections.abc import Iterable

from benchvet.audit.blame import earned
from benchvet.audit.checks import host_dependent
from benchvet.audit.subject import NOT_ASKED, Subject, together
from benchvet.findings import Finding
from benchvet.trials.outcome import Outcome

_CONFIRMATIONS = 12


async def check(subject: Subject) -> list[Finding]:
    if not (subject.reference and subject.trusts(subject.reference)):
        return subject.skip("flaky", "the reference was not graded")
    more = subject.case.options.trials - len(subject.repeats)
    repeats = await together(subject.search(subject.oracle) for _ in range(more))
    repeats = [outcome for outcome in repeats if outcome is not NOT_ASKED]
    subject.repeats += repeats
    if not subject.is_warm:
        subject.references += repeats
    if lost := [outcome for outcome in repeats if not subject.trusts(outcome)]:
        subject.case.notes.append(f"{len(lost)} repeats of the reference are not counted, such as: {lost[0]}")
    if len(_rewards(subject, subject.repeats)) < 2:
        return []
    failure = await _fail_undisturbed(subject)
    subject.is_stable = failure is None and all(outcome.passed for outcome in subject.references[-_CONFIRMATIONS:])
    subject.failure_explained, subject.minds_load = bool(failure), not failure
    if failure and (seeded := await host_dependent.hash_seed_findings(subject)):
        return seeded
    worst = failure or min(filter(subject.trusts, subject.repeats), key=earned)
    tally = ", ".join(f"{reward:g} in {n}" for reward, n in sorted(_rewards(subject, subject.repeats).items()))
    doubt = "" if failure else " It did not vary in ordinary trials on an idle machine."
    return [
        Finding(
            code="flaky",
            evidence="proven" if failure else "suspected",
            summary=f"Trials of the reference earn {tally}. A low one: {worst}.{doubt}",
            fix="Seed what is random, wait for conditions and not for time, and sort what has no order.",
            command=subject.case.command("oracle", "--trials", str(_CONFIRMATIONS)),
            logs=subject.case.keep_logs("flaky", worst),
        )
    ]


def _rewards(subject: Subject, outcomes: Iterable[Outcome]) -> Counter[float]:
    return Counter(earned(outcome) for outcome in outcomes if subject.trusts(outcome))


async def _fail_undisturbed(subject: Subject) -> Outcome | None:
    """An ordinary trial that earned less than another, while none of our own load could be the cause."""
    quiet: list[Outcome] = []
    for _ in range(_CONFIRMATIONS):
        outcome = await subject.confirm(subject.oracle, alone=True)
        quiet.append(outcome)
        subject.references.append(outcome)
        subject.repeats.append(outcome)
        if failure := next(filter(subject.fails, quiet), None):
            return failure
    return None
