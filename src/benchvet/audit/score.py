"""The benchmark's own score, and the fixes that would raise it most."""

from collections import defaultdict
from collections.abc import Sequence

from benchvet.audit.results import TaskAudit
from benchvet.records import Record
from benchvet.results.rates import Rate, rate

# A defect of any other kind lets a wrong answer pass or fails a right one.
_UNSOLVABLE = {"oracle-fails", "needs-root", "impossible-verifier", "missing-tool", "overspecified-policy"}
_UNSTEADY = {"flaky", "host-dependent", "undefined-clock"}


class Fix(Record):
    code: str
    tasks: list[str]
    """All that have the defect."""
    recovers: int
    """How many become sound with this fix, once those listed before it are made."""
    alone: int
    """How many have no other defect."""
    fix: str


class Score(Record):
    score: Rate | None
    """The product of the three factors: the share of checked tasks that are clear."""
    solvable: Rate | None
    fair: Rate | None
    repeatable: Rate | None
    unchecked: int
    fixes: list[Fix]


def score_tasks(tasks: Sequence[TaskAudit]) -> Score:
    checked = [task for task in tasks if task.verdict != "unchecked"]
    defects = [{finding.code for finding in task.findings if finding.is_defect} for task in checked]
    solvable = [codes for codes in defects if not codes & _UNSOLVABLE]
    fair = [codes for codes in solvable if codes <= _UNSTEADY]
    return Score(
        score=rate([not codes for codes in defects]),
        solvable=rate([not codes & _UNSOLVABLE for codes in defects]),
        fair=rate([codes <= _UNSTEADY for codes in solvable]),
        repeatable=rate([not codes for codes in fair]),
        unchecked=len(tasks) - len(checked),
        fixes=_fixes(checked, defects),
    )


def _fixes(tasks: Sequence[TaskAudit], defects: Sequence[set[str]]) -> list[Fix]:
    names, advice = defaultdict(list), defaultdict[str, dict[str, str]](dict)
    for task in tasks:
        for code, fix in {finding.code: finding.fix for finding in task.findings if finding.is_defect}.items():
            names[code].append(task.name)
            advice[code].setdefault(fix, task.name)
    fixes, left = list[Fix](), list(defects)
    while names:
        code = min(names, key=lambda code: (-left.count({code}), -len(names[code]), code))
        recovers, alone, (fix, first) = left.count({code}), defects.count({code}), next(iter(advice[code].items()))
        fix = f"For example, in {first}: {fix}" if len(advice[code]) > 1 else fix
        fixes.append(Fix(code=code, tasks=names.pop(code), recovers=recovers, alone=alone, fix=fix))
        left = [codes - {code} for codes in left]
    return fixes
