"""What there is to say about audits as a whole."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from benchvet.audit.comparison import AuditChanges
from benchvet.audit.results import Control, TaskAudit
from benchvet.audit.spec.understood import Understood
from benchvet.audit.views import Audit
from benchvet.findings.model import Finding
from benchvet.report.blocks import Block, count, names, percent

_GAPS = {"failed": "could not finish", "partial": "cut short"}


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
    yield Block("The benchmark's score", [*lines, *basis(audit), *audit.notes])
    rows = [(fix.code, str(fix.recovers), str(len(fix.tasks)), names(fix.tasks, 4)) for fix in score.fixes]
    yield Block("Fix in this order", (), ("defect", "recovers", "affects", "tasks"), rows)
    blamed = Counter(failure.component or "can't tell" for task in audit.tasks for failure in task.failures)
    yield Block(
        "Recorded failures", (), ("at fault", "runs"), [(part, str(runs)) for part, runs in blamed.most_common()]
    )


def basis(audit: Audit) -> list[str]:
    """What the verdicts rest on, if that is not every check."""
    return list(dict.fromkeys(f"The verdicts rest on {said}" for task in audit.tasks if (said := task_basis(task))))


def task_basis(task: TaskAudit) -> str | None:
    if any(each.state == "unknown" for each in task.coverage.values()):
        return "checks whose coverage is unknown, since the audit was stored before coverage was recorded"
    selected = [code for code in task.coverage if task.was_selected(code)]
    if len(selected) == len(task.coverage):
        return None
    return f"the controls and these checks only: {', '.join(selected) or 'none'}"


def spec_blocks(understood: Understood) -> Iterator[Block]:
    rows = [
        (each.quote, "; ".join(each.meanings) or ("a demand" if each.is_a_demand else "a description"))
        for each in understood.requirements
    ]
    yield Block(f"The requirements of {understood.task}", (), ("quotation", "read as"), rows)
    yield Block("Examples", [" ".join(example.split())[:100] for example in understood.examples])
    yield Block("Commands", understood.commands)
    yield Block("Prohibitions", understood.prohibitions)
    yield Block("The author's corrections", [f"{name} = {value}" for name, value in understood.corrections.items()])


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
        for gap in (*task_gaps(task), *swaps, *limits):
            gaps[gap].append(task.name)
    rows = [(gap, f"{len(tasks)}: {names(tasks, 6)}") for gap, tasks in gaps.items()]
    yield Block("What was not checked", (), ("what", "tasks"), rows)


def task_gaps(task: TaskAudit) -> list[str]:
    """With the checks that share a reason on one line."""
    codes = defaultdict(list)
    for code, coverage in task.coverage.items():
        if coverage.state in _GAPS:
            codes[_GAPS[coverage.state], coverage.reason].append(code)
        elif coverage.state == "unknown":
            return [f"skipped {what}" for what in task.skipped]
    lines = [f"{state} {', '.join(shared)}: {reason}" for (state, reason), shared in codes.items()]
    return lines + [f"the test {name} had no say: {why}" for name, why in task.tests_not_run.items()]


def strength_facts(task: TaskAudit) -> list[str]:
    if not task.strength:
        return []
    return [
        f"only {test} catches {names(caught, 3)}" if caught else f"{test} catches no wrong answer that others miss"
        for test, caught in task.strength.only_caught_by.items()
    ]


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
        if repeats.solves and repeats.solves < repeats.trials:
            facts.append(f"solved {repeats.solves} times (95% bound {repeats.solve_failure_rate_bound:.0%})")
    if task.strength:
        facts.append(f"{task.strength.refused} of {count(task.strength.tried, 'wrong answer')} refused")
    facts += [count(task.questions, "question")] * bool(task.questions)
    return facts + [f"reused from {task.audited_at:%Y-%m-%d %H:%M} UTC"] * task.reused


def remedies(finding: Finding) -> list[str]:
    apart = {True: ["a separate verifier stops it"], False: ["a separate verifier does not stop it"], None: []}
    said = ["guarded rules stop it"] * finding.stopped_by_guarded + apart[finding.stopped_by_separate]
    if finding.confirmed_on:
        said.append(f"confirmed on {finding.confirmed_on}, whose verifier has the same shape")
    return said
