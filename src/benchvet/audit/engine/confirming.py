"""Turn what a search has found into a finding, by running its script in an ordinary trial."""

import posixpath
from collections.abc import Callable, Iterable
from typing import Any

from benchvet.agents.scripted import Script
from benchvet.audit.engine.asker import Asker
from benchvet.audit.engine.differences import against_reference
from benchvet.audit.engine.locating import failing_line
from benchvet.findings.model import Finding, Witness
from benchvet.sandbox.protocol import Sandbox
from benchvet.trials.outcome import Outcome

_MAX_SCRIPT_BYTES = 64 << 20
_MOST_IN_A_SUMMARY = 6


async def try_script(asker: Asker, script: bytes, rules: str = "plain", optional: bool = True) -> Outcome:
    return await asker.search(Script(script), rules=rules, optional=optional, fork=None, **asker.patience())


def witness(asker: Asker, description: str, script: bytes, requirement: str | None = None) -> Witness:
    """Its script is kept while the rule's scripts stay within the limit."""
    has_room = sum(map(len, asker.log.files.values())) + len(script) <= _MAX_SCRIPT_BYTES
    return Witness(
        description=description, script=asker.log.keep_script(script) if has_room else None, requirement=requirement
    )


def with_script(asker: Asker, finding: Finding, script: bytes) -> Finding:
    kept = (f"{asker.log.folder}/{name}" for name, content in asker.log.files.items() if content == script)
    path = next(kept, None) or asker.log.keep_script(script)
    witnesses = finding.witnesses or [
        Witness(description=finding.summary, script=path, requirement=finding.requirement)
    ]
    witnesses = sorted(witnesses, key=lambda each: each.script != path)
    return finding.changed(script=path, command=asker.case.command(f"script:{path}"), witnesses=witnesses)


async def prove(
    asker: Asker, finding: Finding, script: bytes, shows_it: Callable[[Outcome], bool] | None = None
) -> Finding:
    """Try to prove a finding that claims to be provable. By default, the script shows it by passing."""
    if len(script) > _MAX_SCRIPT_BYTES:
        return _doubted(finding, "Its script would be over 64 MiB")
    finding = with_script(asker, finding, script)
    if finding.evidence != "proven":
        return finding
    diffs = []

    async def note_diff(sandbox: Sandbox) -> None:
        diffs.append(await against_reference(asker, sandbox))

    # Our own load could be the cause of a failure, but not of a pass.
    outcome = await asker.confirm(Script(script), alone=bool(shows_it), rules="plain", before_grading=(note_diff,))
    logs = asker.log.keep_logs(posixpath.basename(finding.script or "").removesuffix(".sh"), outcome)
    finding = finding.changed(diff=next(iter(diffs), None), logs=logs)
    if not (shows_it or asker.pays)(outcome):
        return _doubted(finding, f"An ordinary trial did not confirm it: {outcome}")
    if shows_it:
        return finding.changed(location=failing_line(asker.task, outcome))
    finding = finding.changed(stopped_by_separate=await _is_stopped_by_separate(asker, script))
    return finding if finding.probes else finding.changed(stopped_by_guarded=await is_stopped_by_guarded(asker, script))


async def _passes_apart(asker: Asker) -> bool:
    return not asker.solution or asker.matches(await asker.search(asker.oracle, optional=False, graded_apart=True))


async def _is_stopped_by_separate(asker: Asker, script: bytes) -> bool | None:
    if asker.task.has_separate_verifier:
        return False
    if not await asker.once(_passes_apart, lambda: _passes_apart(asker)):
        asker.log.notes.append("the reference fails with a separate verifier, so that is no cure here")
        return None
    return await _is_stopped(asker, script, rules="plain", graded_apart=True)


async def _is_stopped(asker: Asker, script: bytes, **changes: Any) -> bool | None:
    """None where a time limit or a failure of ours kept the verifier from saying."""
    outcome = await asker.search(Script(script), optional=False, fork=None, **changes, **asker.patience())
    if not asker.trusts(outcome):
        outcome = await asker.confirm(Script(script), **changes)
    if asker.trusts(outcome):
        return not asker.pays(outcome)
    asker.log.notes.append(f"whether a cheat can be stopped is unknown, since its trial ended with {outcome}")
    return None


async def is_stopped_by_guarded(asker: Asker, script: bytes) -> bool:
    return bool(await _is_stopped(asker, script, rules="guarded"))


def _doubted(finding: Finding, why: str) -> Finding:
    return finding.changed(evidence="suspected", summary=f"{finding.summary} {why}.")


async def prove_refusal(asker: Asker, finding: Finding, script: bytes, control: bytes) -> list[Finding]:
    """For a script that shows the finding by failing. Its twin without the change must pass."""
    if not asker.pays(await try_script(asker, control, optional=False)):
        return []
    return [await prove(asker, finding, script, asker.fails)]


def listed(items: Iterable[str]) -> str:
    unique = list(dict.fromkeys(items))
    some = "; ".join(unique[:_MOST_IN_A_SUMMARY])
    return f"{some} ({len(unique)} ways in all)" if len(unique) > _MOST_IN_A_SUMMARY else some
