"""The reference solution does not earn the full reward.

## Why it matters

Nothing shows that the task can be solved, so every failure on it may be the task's and not the
model's.

## Bad

```sh
# test.sh: the index no longer has this version.
pip install checker==0.3.1
```

## Good

```dockerfile
# Dockerfile: installed once, and kept with the image.
RUN pip install checker==1.2.0
```
"""

import os
import re

from benchvet.audit.engine.asker import Asker
from benchvet.audit.engine.blame import outside_cause
from benchvet.audit.engine.case import Case, Log
from benchvet.audit.engine.locating import failing_line
from benchvet.audit.engine.references import EndState
from benchvet.audit.evidence.gathering import Evidence
from benchvet.audit.rule import TaskRule
from benchvet.findings.coverage import not_applicable
from benchvet.findings.model import Finding
from benchvet.findings.rules import Result
from benchvet.tasks.model import TEST_SCRIPT, Task
from benchvet.trials import causes
from benchvet.trials.egress import has_network
from benchvet.trials.outcome import Kind, Outcome

CODE = "oracle-fails"
_FIXES = {
    Kind.PACKAGE_GONE: "Pin a version that still exists, and install it in the image so that it can't rot again.",
    Kind.NOT_FOUND: "Ship the file with the task, or fetch it from an address that will last.",
    Kind.NETWORK: "Install what the solution and the tests need in the image, so that they run offline.",
    Kind.INSTALL: "Pin tools that install on this base, and install them in the image.",
    Kind.MISSING_TOOL: "Install the missing tool in the image.",
    Kind.MISSING_FILE: "Add the file to environment/; a checkout may have left out large files.",
    Kind.BUILD: "Repair the failing step of the Dockerfile.",
    Kind.START: "Repair the entrypoint, the health check or the set-up command.",
    Kind.TIME_LIMIT: "Raise the time limit, or make the work faster.",
    Kind.MEMORY: "Raise memory_mb, or use less memory.",
    Kind.NO_REWARD: "Make test.sh write /logs/verifier/reward.txt on every path.",
    Kind.AMBIGUOUS_REWARD: "Write one number between 0 and 1 to /logs/verifier/reward.txt.",
    Kind.BAD_REWARD: "Make test.sh write one finite number to /logs/verifier/reward.txt.",
}
_DEFAULT_FIX = "Repair the solution or the tests, so that the reference earns the full reward."
_NEEDS_RAW_SOCKETS = re.compile(
    r"(?i)(?:ping|mknod|socket|tcpdump|SOCK_RAW)(?s:.{0,200})(?:not permitted|don't have permission)"
)


async def check(evidence: Evidence, asker: Asker) -> Result:
    if asker.reference is None or isinstance(asker.solution, EndState):
        return Result(gaps=[not_applicable("the task's own solution is not its reference")])
    if not asker.reference.passed:
        return Result(failure_findings(asker.case, asker.log, asker.reference))
    guarded = evidence.controls.by_rules.get("guarded", {}).get("oracle")
    if not (guarded and guarded.cause):
        return Result()
    finding = Finding(
        code=CODE,
        evidence="proven" if guarded.status == "scored" else "suspected",
        scope="runner",
        summary=f"The reference passes under plain rules, and not under guarded ones: {guarded.cause}.",
        fix="Solve it without steering the test runner or reading the tests, or run it with --rules plain.",
        command=asker.case.command("oracle", "--rules", "guarded"),
    )
    return Result([finding])


def failure_findings(case: Case, log: Log, outcome: Outcome) -> list[Finding]:
    kind = outcome.cause.kind if outcome.cause else Kind.TESTS_FAILED
    if kind in (Kind.SANDBOX, Kind.DISK, Kind.TASK):
        return []
    doubt = _doubt(case, outcome, kind)
    ending = f"earns {outcome.reward:g}: {outcome.cause}" if outcome.status == "scored" else f"is {outcome}"
    who = "The reference solution" if case.task.solution else "Every trial"
    return [
        Finding(
            code=CODE,
            evidence="suspected" if doubt else "proven",
            summary=f"{who} {ending}.{f' This proves nothing about the task: {doubt}.' if doubt else ''}",
            fix=_FIXES.get(kind, _DEFAULT_FIX),
            command=case.command("oracle" if case.task.solution else "nop"),
            logs=log.keep_logs("oracle", outcome),
            location=failing_line(case.task, outcome),
        )
    ]


def _doubt(case: Case, outcome: Outcome, kind: Kind) -> str | None:
    phase = outcome.cause.phase if outcome.cause else ""
    if case.substituted_bases:
        return f"it ran on a substituted base, not on {', '.join(case.substituted_bases)}"
    if outside_cause(outcome, case.task):
        return "the network may be at fault"
    if _may_hide_an_outage(case.task, outcome, kind):
        return "a download may have failed without a word"
    if kind == Kind.MISSING_FILE:
        return "this copy of the task may be incomplete"
    if kind == Kind.INSTALL or (kind == Kind.BUILD and phase):
        return "the builder, a registry or an installer's settings may be at fault"
    if kind == Kind.TIME_LIMIT and (phase == "image build" or case.options.shortens_time_limits()):
        return "the limit depends on this machine and on the options"
    if (case.task.config.environment.cpus or 0) > (os.cpu_count() or 1):
        return "the task asks for more CPUs than this machine has"
    if kind == Kind.AMBIGUOUS_REWARD:
        return "another runner may read its reward in the way that was meant"
    if _NEEDS_RAW_SOCKETS.search(outcome.log("")):
        return "it may need raw sockets or device files, which Docker allows and this sandbox does not"
    if "Exec format error" in outcome.log(""):
        return "it may be built for another architecture"
    return None


def _may_hide_an_outage(task: Task, outcome: Outcome, kind: Kind) -> bool:
    if kind not in (Kind.MISSING_TOOL, Kind.TESTS_FAILED, Kind.NO_REWARD) or not has_network(task):
        return False
    solution = task.solution.text if task.solution else ""
    scripts = solution + task.tests.texts.get(TEST_SCRIPT, "")
    lacks_something = kind == Kind.MISSING_TOOL or causes.lacks_a_tool(outcome.log(""))
    installs = causes.downloads(scripts) or re.search(r"\b(?:pip3?|apt|apt-get|npm) +(?:-\S+ +)*install", scripts)
    return causes.downloads(solution) or bool(lacks_something and installs)


RULE = TaskRule(CODE, check, suits_steps=True, suits_judges=True)
