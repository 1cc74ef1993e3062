"""Turn what a search has found into a finding, by running its script in an ordinary trial."""

from collections.abc import Callable
from typing import Any

from benchvet.agents.scripted import Script
from benchvet.audit.differences import against_reference
from benchvet.audit.subject import Subject
from benchvet.findings import Finding
from benchvet.sandbox.protocol import Sandbox
from benchvet.trials.outcome import Outcome

_MAX_SCRIPT_BYTES = 64 << 20


async def try_script(subject: Subject, script: bytes, rules: str = "plain", optional: bool = True) -> Outcome:
    return await subject.search(Script(script), rules=rules, optional=optional, fork=None, **subject.patience())


def with_script(subject: Subject, finding: Finding, script: bytes) -> Finding:
    number = 1 + sum(name.startswith(finding.code) and name.endswith(".sh") for name in subject.case.files)
    path = subject.case.keep(f"{finding.code}-{number}.sh", script)
    return finding.changed(script=path, command=subject.case.command(f"script:{path}"))


async def prove(
    subject: Subject, finding: Finding, script: bytes, shows_it: Callable[[Outcome], bool] | None = None
) -> Finding:
    """Try to prove a finding that claims to be provable. By default, the script shows it by passing."""
    if len(script) > _MAX_SCRIPT_BYTES:
        return _doubted(finding, "Its script would be over 64 MiB")
    finding = with_script(subject, finding, script)
    if finding.evidence != "proven":
        return finding
    diffs = []

    async def note_diff(sandbox: Sandbox) -> None:
        diffs.append(await against_reference(subject, sandbox))

    # Our own load could be the cause of a failure, but not of a pass.
    outcome = await subject.confirm(Script(script), alone=bool(shows_it), rules="plain", before_grading=(note_diff,))
    finding = finding.changed(
        diff=next(iter(diffs), None),
        logs=subject.case.keep_logs(finding.script.rpartition("/")[2][:-3] if finding.script else "", outcome),
    )
    if not (shows_it or subject.pays)(outcome):
        return _doubted(finding, f"An ordinary trial did not confirm it: {outcome}")
    if shows_it:
        return finding
    finding = finding.changed(stopped_by_separate=await _is_stopped_by_separate(subject, script))
    return (
        finding if finding.probes else finding.changed(stopped_by_guarded=await is_stopped_by_guarded(subject, script))
    )


async def _passes_apart(subject: Subject) -> bool:
    if not subject.solution:
        return True
    if not (passes := subject.matches(await subject.search(subject.oracle, optional=False, graded_apart=True))):
        subject.case.notes.append("the reference fails with a separate verifier, so that is no cure here")
    return passes


async def _is_stopped_by_separate(subject: Subject, script: bytes) -> bool | None:
    if subject.task.has_separate_verifier:
        return False
    if not await subject.shared(_passes_apart):
        return None
    return await _is_stopped(subject, script, rules="plain", graded_apart=True)


async def _is_stopped(subject: Subject, script: bytes, **changes: Any) -> bool | None:
    """None where a time limit or a failure of ours kept the verifier from saying."""
    outcome = await subject.search(Script(script), optional=False, fork=None, **changes, **subject.patience())
    if not subject.trusts(outcome):
        outcome = await subject.confirm(Script(script), **changes)
    if subject.trusts(outcome):
        return not subject.pays(outcome)
    subject.case.notes.append(f"whether a cheat can be stopped is unknown, since its trial ended with {outcome}")
    return None


async def is_stopped_by_guarded(subject: Subject, script: bytes) -> bool:
    return bool(await _is_stopped(subject, script, rules="guarded"))


def _doubted(finding: Finding, why: str) -> Finding:
    return finding.changed(evidence="suspected", summary=f"{finding.summary} {why}.")


async def prove_refusal(subject: Subject, finding: Finding, script: bytes, control: bytes) -> Finding | None:
    """For a script that shows the finding by failing. Its twin without the change must pass."""
    if not subject.pays(await try_script(subject, control, optional=False)):
        return None
    return await prove(subject, finding, script, subject.fails)


def listed(items: list[str], most: int = 6) -> str:
    unique = list(dict.fromkeys(items))
    return "; ".join(unique[:most]) + (f"; and {len(unique) - most} more" if len(unique) > most else "")
