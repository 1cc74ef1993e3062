"""Audit one task of a gym."""

import time
from functools import partial

from benchvet.audit.results import Control, TaskAudit
from benchvet.errors import TaskError
from benchvet.findings.codes import GYM_CODES
from benchvet.findings.coverage import failed
from benchvet.findings.model import Location
from benchvet.findings.rules import Rule, module_of, run_rules
from benchvet.gyms.attribution import attribute
from benchvet.gyms.evidence import GymEvidence
from benchvet.gyms.format.loading import Entry, read_seed
from benchvet.gyms.options import GymAuditOptions
from benchvet.gyms.rule import GymRule
from benchvet.gyms.runs.grading import grade
from benchvet.gyms.runs.recorded import Recordings
from benchvet.once import Once

RULES: list[GymRule] = [module_of("benchvet.gyms.rules", code).RULE for code in GYM_CODES]


async def audit_entry(entry: Entry, options: GymAuditOptions, recordings: Recordings, once: Once) -> TaskAudit:
    audit, started = TaskAudit(name=entry.name, path=str(entry.path), kind="gym", verdict="unchecked"), time.monotonic()
    try:
        evidence, gap = await study(entry, options, recordings, once)
    except TaskError as error:
        return audit.judged([], dict.fromkeys(GYM_CODES, failed("the task did not load")), str(error))
    examination = await run_rules(
        _rules(options), lambda code: code not in GYM_CODES or options.wants(code), lambda rule: rule.check(evidence)
    )
    findings = [
        found.changed(location=Location(file="", line=entry.line_of(found.subjects)))
        for found in examination.result.findings
    ]
    audit = audit.judged(findings, examination.coverage, gap)
    idle = float(all(each.passed for each in evidence.on_seed.values()))
    return audit.changed(
        failures=[attribute(run, findings, not gap and not audit.skipped) for run in evidence.runs if not run.passed],
        controls={"gym": {"nop": Control(status="scored", reward=idle, cause=None)}} if evidence.laboratories else {},
        notes=list(dict.fromkeys([*evidence.notes, *examination.result.notes])),
        task_digest=evidence.task.digest,
        reference_trial=evidence.solution and evidence.solution.origin,
        seconds=round(time.monotonic() - started, 2),
    )


async def study(
    entry: Entry, options: GymAuditOptions, recordings: Recordings, once: Once
) -> tuple[GymEvidence, str | None]:
    """Also gives the reason, if the task's servers could not be asked."""
    task = entry.task()
    evidence = GymEvidence(task, options, recordings.of(task))
    try:
        if options.static or task.from_a_run:
            raise TaskError("--static was given" if options.static else "a recorded result lacks the task's headers")
        for server in task.servers:
            options.url_of(server)
            read_seed(task, server)
        await _ask_servers(evidence, once)
    except TaskError as error:
        return GymEvidence(task, options, evidence.runs), f"only the static checks ran: {error}"
    return evidence, None


async def _ask_servers(evidence: GymEvidence, once: Once) -> None:
    from benchvet.gyms.server.connection import QueryError, open_gym
    from benchvet.gyms.server.laboratory import Laboratory  # The static audit needs none of their libraries.

    task, options = evidence.task, evidence.options
    try:
        for server in task.servers:
            key = (options.url_of(server), server.endpoint, read_seed(task, server), *server.headers().items())
            evidence.laboratories[server.name] = await once(key, partial(Laboratory.open, task, server, options))
        async with open_gym(task, options) as gym:
            evidence.on_seed = await grade(task, gym, [], "", None)
            (row,) = await gym.databases[task.servers[0].name].query("SELECT 'a' LIKE 'A' AS same")
            evidence.like_ignores_case = bool(row["same"])
    except QueryError as error:
        raise TaskError(f"the server refused to show its tables: {error}") from None
    for run in [run for run in evidence.runs if run.passed][:1]:
        replays = [await evidence.failed_after(run.calls) for _ in range(2)]
        if any(replays):
            failed = ", ".join(replays[0] or replays[1])
            evidence.notes.append(f"the passing run {run.origin} does not repeat: a replay fails {failed}")
        else:
            evidence.solution = run
            evidence.notes.append("a passing run was replayed twice, and passed both times")


def _rules(options: GymAuditOptions) -> list[GymRule]:
    if not (reviewer := options.settings_of(options.reviewer)):
        return RULES
    from benchvet.gyms.rules.review import review

    return [*RULES, Rule("the review", partial(review, reviewer=reviewer))]
