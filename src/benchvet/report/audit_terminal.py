"""An audit in a terminal."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from rich.console import Console
from rich.text import Text

from benchvet.audit.results import TaskAudit
from benchvet.audit.views import Audit
from benchvet.findings.model import Finding
from benchvet.report.audit_blocks import change_blocks, remedies, score_blocks, task_facts, task_gaps
from benchvet.report.blocks import Block, count, names
from benchvet.report.terminal import print_blocks
from benchvet.report.text import indented, plain

_STYLES = {"clear": "green", "defective": "bold red", "unchecked": "yellow"}


def verdict_line(task: TaskAudit) -> Text:
    return Text.assemble((f"{task.verdict:<10}", _STYLES[task.verdict]), " ", plain(task.name, "bold"))


def print_audit(console: Console, audit: Audit) -> None:
    print_blocks(console, score_blocks(audit))
    tally = Counter(line for task in audit.tasks for line in set(_remarks(task)))
    shared = [line for line, tasks in tally.items() if tasks == len(audit.tasks) > 1]
    for task in audit.tasks:
        _print_task(console, task, shared)
    print_blocks(console, [Block("Of every task", sorted(shared))])
    _print_runner_findings(console, audit)
    _print_shared(
        console, audit.tasks, "Substituted", lambda t: (f"{a} by {b}" for a, b in t.substituted_bases.items())
    )
    _print_shared(console, audit.tasks, "Not enforced", lambda task: task.unenforced_limits)
    if audit.sample_to_read:
        console.print("Passing trials stood in for solutions. Read these, to see that they are honest:", style="bold")
        console.print(Text("\n").join(plain(f"  {folder}") for folder in audit.sample_to_read), soft_wrap=True)
    if audit.since_baseline:
        print_blocks(console, change_blocks(audit.since_baseline))
    totals = ", ".join(f"{number} {verdict}" for verdict, number in audit.counts.items())
    questions = count(sum(task.questions for task in audit.tasks), "question")
    asked = f"; {questions} asked" * any(task.kind == "task" for task in audit.tasks)
    console.print(Text(f"{count(len(audit.tasks), 'task')}: {totals}{asked}", "bold"))
    console.print(plain(f"Stored in {audit.job}"), soft_wrap=True)


def _remarks(task: TaskAudit) -> list[str]:
    return [*(f"note: {note}" for note in task.notes), *task_gaps(task)]


def _print_task(console: Console, task: TaskAudit, shared: Sequence[str]) -> None:
    console.print(verdict_line(task))
    if facts := task_facts(task):
        indented(console, 2, ("; ".join(facts), "dim"))
    own = [finding for finding in task.findings if finding.scope == "task"]
    if task.reason and not any(finding.code == "oracle-fails" for finding in own):
        indented(console, 2, plain(task.reason))
    for finding in own:
        _print_finding(
            console, finding, "; ".join(filter(None, [finding.evidence, finding.component, *remedies(finding)]))
        )
    for failure in task.failures:
        indented(console, 2, plain(f"failed run ({failure.component or 'cannot tell'}): {failure.why}", "dim"))
    for measurement in task.measurements:
        indented(console, 2, plain(f"measured: {measurement}", "dim"))
    for remark in _remarks(task):
        if remark not in shared:
            indented(console, 2, plain(remark, "dim"))
    console.print()


def _print_finding(console: Console, finding: Finding, label: str) -> None:
    style = "red" if finding.is_defect else "yellow"
    indented(console, 2, (finding.code, style), " ", plain(f"({label})"))
    indented(console, 4, plain(finding.summary))
    for each in finding.witnesses:
        if each.description not in finding.summary and not finding.probes:
            indented(console, 4, ("also: ", "bold"), plain(each.description))
    if finding.requirement:
        indented(console, 4, ("the task says: ", "bold"), plain(finding.requirement))
    if finding.waived:
        indented(console, 4, ("waived: ", "bold"), plain(finding.waived))
    indented(console, 4, ("fix: ", "bold"), plain(finding.fix))
    if finding.command:
        console.print(Text.assemble(("    see: ", "bold"), plain(finding.command)), soft_wrap=True)


def _print_runner_findings(console: Console, audit: Audit) -> None:
    if audit.runner_findings:
        console.print("Faults that depend on the runner's rules, and change no verdict", style="bold")
    for code, tasks in audit.runner_findings.items():
        found = [f for task in audit.tasks for f in task.findings if f.code == code and f.scope == "runner"]
        _print_finding(
            console, found[0].changed(requirement=None), f"{len(tasks)} of {len(audit.tasks)} tasks: {names(tasks)}"
        )
        probes = [item for finding in found for item in finding.probes.items()]
        for verb, stopped in (("stop", True), ("do not stop", False)):
            if tally := Counter(name for name, is_stopped in probes if is_stopped == stopped):
                listing = ", ".join(f"{name} ({number})" for name, number in tally.items())
                indented(console, 4, (f"guarded rules {verb}: ", "bold"), plain(listing))
        apart = [finding.stopped_by_separate for finding in found]
        if tried := len(apart) - apart.count(None):
            indented(
                console,
                4,
                ("a separate verifier stops it: ", "bold"),
                f"on {apart.count(True)} of {count(tried, 'task')}",
            )
    if audit.runner_findings:
        console.print()


def _print_shared(
    console: Console, tasks: Sequence[TaskAudit], title: str, facts: Callable[[TaskAudit], Iterable[str]]
) -> None:
    if found := dict.fromkeys(fact for task in tasks for fact in facts(task)):
        console.print(plain(f"{title}: {', '.join(found)}", "dim"), soft_wrap=True)
