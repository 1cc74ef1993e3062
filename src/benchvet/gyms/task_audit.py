"""Audit one task of a gym."""

import time
from collections.abc import Awaitable, Callable
from functools import partial

from benchvet.audit.results import Control, TaskAudit
from benchvet.errors import TaskError
from benchvet.findings import Finding, Location
from benchvet.gyms.attribution import attribute
from benchvet.gyms.evidence import Subject
from benchvet.gyms.format.loading import Entry, read_seed
from benchvet.gyms.options import GymAuditOptions
from benchvet.gyms.rules import (
    brittle_verifier,
    dropped_verifier,
    impossible_verifier,
    missing_tool,
    overspecified_policy,
    tool_contradiction,
    undefined_clock,
    vacuous_verifier,
)
from benchvet.gyms.runs.grading import grade
from benchvet.gyms.runs.recorded import Recordings
from benchvet.models.settings import ModelError
from benchvet.once import Once

CHECKS: dict[str, Callable[[Subject], Awaitable[list[Finding]]]] = {
    "impossible-verifier": impossible_verifier.check,
    "dropped-verifier": dropped_verifier.check,
    "vacuous-verifier": vacuous_verifier.check,
    "missing-tool": missing_tool.check,
    "tool-contradiction": tool_contradiction.check,
    "brittle-verifier": brittle_verifier.check,
    "overspecified-policy": overspecified_policy.check,
    "undefined-clock": undefined_clock.check,
}
_NEED_A_SERVER = ("vacuous-verifier", "missing-tool", "tool-contradiction", "impossible-verifier (on the live schema)")


async def audit_entry(entry: Entry, options: GymAuditOptions, recordings: Recordings, once: Once) -> TaskAudit:
    audit, started = TaskAudit(name=entry.name, path=str(entry.path), kind="gym", verdict="unchecked"), time.monotonic()
    try:
        subject, gap = await study(entry, options, recordings, once)
    except TaskError as error:
        return audit.changed(reason=str(error), skipped=[f"{code}: the task did not load" for code in CHECKS])
    findings, failure = await _run_checks(subject)
    gap = gap or failure
    verdict = "defective" if any(found.is_defect for found in findings) else "unchecked" if gap else "clear"
    idle = float(all(each.passed for each in subject.on_seed.values()))
    return audit.changed(
        verdict=verdict,
        reason=gap if verdict == "unchecked" else None,
        findings=[found.changed(location=Location(file="", line=entry.line_of(found.subjects))) for found in findings],
        failures=[attribute(run, findings, not gap and not subject.skipped) for run in subject.runs if not run.passed],
        controls={"gym": {"nop": Control(status="scored", reward=idle, cause=None)}} if subject.laboratories else {},
        skipped=subject.skipped,
        notes=list(dict.fromkeys(subject.notes)),
        task_digest=subject.task.digest,
        reference_trial=subject.solution and subject.solution.origin,
        seconds=round(time.monotonic() - started, 2),
    )


async def study(
    entry: Entry, options: GymAuditOptions, recordings: Recordings, once: Once
) -> tuple[Subject, str | None]:
    """Also gives the reason, if the task's servers could not be asked."""
    task = entry.task()
    subject = Subject(task, options, recordings.of(task))
    try:
        if options.static or task.from_a_run:
            raise TaskError("--static was given" if options.static else "a recorded result lacks the task's headers")
        for server in task.servers:
            options.url_of(server)
            read_seed(task, server)
        await _ask_servers(subject, once)
    except TaskError as error:
        subject = Subject(task, options, subject.runs)
        subject.skipped += [f"{code}: no server was asked" for code in _NEED_A_SERVER]
        return subject, f"only the static checks ran: {error}"
    return subject, None


async def _ask_servers(subject: Subject, once: Once) -> None:
    from benchvet.gyms.server.connection import QueryError, open_gym
    from benchvet.gyms.server.laboratory import Laboratory  # The static audit needs none of their libraries.

    task, options = subject.task, subject.options
    try:
        for server in task.servers:
            key = (options.url_of(server), server.endpoint, read_seed(task, server), *server.headers().items())
            subject.laboratories[server.name] = await once(key, partial(Laboratory.open, task, server, options))
        async with open_gym(task, options) as gym:
            subject.on_seed = await grade(task, gym, [], "", None)
            (row,) = await gym.databases[task.servers[0].name].query("SELECT 'a' LIKE 'A' AS same")
            subject.like_ignores_case = bool(row["same"])
    except QueryError as error:
        raise TaskError(f"the server refused to show its tables: {error}") from None
    for run in [run for run in subject.runs if run.passed][:1]:
        replays = [await subject.failed_after(run.calls) for _ in range(2)]
        if any(replays):
            failed = ", ".join(replays[0] or replays[1])
            subject.notes.append(f"the passing run {run.origin} does not repeat: a replay fails {failed}")
        else:
            subject.solution = run
            subject.notes.append("a passing run was replayed twice, and passed both times")


async def _run_checks(subject: Subject) -> tuple[list[Finding], str | None]:
    checks = dict(CHECKS)
    if reviewer := subject.options.settings_of(subject.options.reviewer):
        from benchvet.gyms.rules.review import review

        checks["the review"] = partial(review, reviewer=reviewer)
    findings, failure = [], None
    for code, check in checks.items():
        if code in CHECKS and not subject.options.wants(code):
            subject.skipped.append(f"{code}: not selected")
            continue
        try:
            findings += await check(subject)
        except Exception as error:  # One odd task must cost one check, not the audit of every task.
            why = str(error) if isinstance(error, TaskError | ModelError) else f"benchvet failed: {error!r}"
            subject.skipped.append(f"{code}: {why}")
            failure = f"{code} did not finish: {why}"
    return findings, failure
