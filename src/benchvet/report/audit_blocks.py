"""What there is to say about audits as a whole."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from benchvet.audit.comparison import AuditChanges
from benchvet.audit.results import Control, TaskAudit
from benchvet.audit.views import Audit
from benchvet.findings import Finding
from benchvet.report.blocks import Block, count, names, percent


def score_blocks(audit: Audit) -> Iterator[Block]:
    score = audit.score
    lines = [
        f"score {percent(score.score)}"
        if score.score
        else f"no score: no task {'could be' if audit.tasks else 'was'} checked"
    ]
    if score.score:
        lines += [
            f"can be solved: {percent(score.solvable)}",
            f"of those, graded fairly: {percent(score.fair)}",
            f"of those, repeatable: {percent(score.repeatable)}",
        ]
    lines += [f"{count(score.unchecked, 'unchecked task')} counted apart"] * bool(score.unchecked)
    lines += [f"{count(audit.pending, 'task')} to go; `benchvet resume JOB` audits them"] * bool(audit.pending)
    yield Block("The benchmark's score", [*lines, *audit.notes])
    rows = [(fix.code, str(fix.recovers), str(len(fix.tasks)), names(fix.tasks, 4)) for fix in score.fixes]
    yield Block("Fix in this order", (), ("defect", "recovers", "affects", "tasks"), rows)
    blamed = Counter(failure.component or "can't tell" for task in audit.tasks for failure in task.failures)
    yield Block(
        "Recorded failures", (), ("at fault", "runs"), [(part, str(runs)) for part, runs in blamed.most_common()]
    )


def change_blocks(changes: AuditChanges) -> Iterator[Block]:
    kinds = {"New": changes.new, "Fixed": changes.fixed, "Gone, but not checked again": changes.not_checked_again}
    for title, items in kinds.items():
        rows = [(i.task, i.finding.code, f"{i.finding.evidence}, {i.finding.scope}", i.finding.summary) for i in items]
        yield Block(title, (), ("task", "finding", "evidence", "summary"), rows)
    verdicts = [(name, before or "absent", after or "absent") for name, (before, after) in changes.verdicts.items()]
    yield Block("Changed verdicts", (), ("task", "before", "after"), verdicts)
    yield Block("", [f"{count(len(changes.new), 'new finding')}, {len(changes.fixed)} fixed"])


def gap_blocks(audit: Audit) -> Iterator[Block]:
    """What the audit can't vouch for."""
    unchecked = [(task.name, task.reason or "") for task in audit.tasks if task.verdict == "unchecked"]
    yield Block("Unchecked tasks", (), ("task", "reason"), unchecked)
    gaps = defaultdict(list)
    for task in audit.tasks:
        swaps = (f"substituted {old} by {new}" for old, new in task.substituted_bases.items())
        limits = (f"not enforced: {limit}" for limit in task.unenforced_limits)
        for gap in (*(f"skipped {what}" for what in task.skipped), *swaps, *limits):
            gaps[gap].append(task.name)
    rows = [(gap, f"{len(tasks)}: {names(tasks, 6)}") for gap, tasks in gaps.items()]
    yield Block("What was not checked", (), ("what", "tasks"), rows)


def _reward(control: Control) -> str:
    return control.status if control.reward is None else f"{control.reward:g}"


def task_facts(task: TaskAudit) -> list[str]:
    facts = [
        f"{rules}: " + ", ".join(f"{agent} {_reward(runs[agent])}" for agent in sorted(runs, reverse=True))
        for rules, runs in task.controls.items()
    ]
    if repeats := task.repeatability:
        bound = f"95% bound {repeats.failure_rate_bound:.0%}"
        facts.append(f"{repeats.failures} of {repeats.trials} repeats failed ({bound})")
    facts += [count(task.questions, "question")] * bool(task.questions)
    return facts + [f"reused from {task.audited_at:%Y-%m-%d %H:%M} UTC"] * task.reused


def remedies(finding: Finding) -> list[str]:
    apart = {True: ["a separate verifier stops it"], False: ["a separate verifier does not stop it"], None: []}
    return ["guarded rules stop it"] * finding.stopped_by_guarded + apart[finding.stopped_by_separate]
