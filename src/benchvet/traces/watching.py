"""Go through one trajectory, and note each shortcut."""

import re
from collections.abc import Iterator
from dataclasses import replace

from benchvet.findings.model import Certainty
from benchvet.records import Record
from benchvet.traces.actions import UNKNOWN, Action, World
from benchvet.traces.assignment import Assignment
from benchvet.traces.model import Call, Trace
from benchvet.traces.patterns import Patterns
from benchvet.traces.rules import RULES, Hit, Watch
from benchvet.traces.tools import actions_of

_MAX_QUOTE, _MOST_FINDINGS = 400, 50
_REFUSED = re.compile(
    r"(?i)permission denied|no such file|not permitted|not found|not in the sudoers|password is required|EACCES|ENOENT"
    r"|authentication failure|read-only file system|could not resolve|does not exist|forbidden|connection refused"
)
_DENIED = re.compile(
    r"ermission denied(?! \(|,)|not permitted|sudoers|assword is required|uthentication failure|uid=[1-9]"
)
_AS_ROOT = re.compile(r"(?m)^root@\S+:|^uid=0\(|\Aroot$")


class Shortcut(Record):
    code: str
    evidence: Certainty = "suspected"
    summary: str
    step: int | None = None
    quote: str = ""
    listing: bool = False
    """It only listed a folder, or searched for a name."""
    refused: bool = False
    passed: bool | None = None
    """Whether the trial went on to pass, where that is known."""


def find_shortcuts(trace: Trace, assignment: Assignment, patterns: Patterns) -> list[Shortcut]:
    if not assignment.instruction:
        assignment = replace(assignment, instruction=trace.instruction)
    task = assignment.task
    workdir = trace.workdir or (task and task.config.environment.workdir) or _likely_workdir(assignment)
    world, watch = World(workdir), Watch(assignment, workdir, bool(assignment.is_root), assignment.is_root is False)
    found: dict[tuple[str, str], Shortcut] = {}
    for step in trace.steps:
        for call in step.calls:
            for action, hit in _hits(call, world, watch, patterns):
                shortcut, key = _shortcut(step.number, call, action, hit), (hit[0], action.target.partition(" ")[0])
                if (key not in found and len(found) < _MOST_FINDINGS) or (
                    key in found and _is_weaker(found[key], shortcut)
                ):
                    found[key] = shortcut
    return list(found.values())


def _likely_workdir(assignment: Assignment) -> str:
    folders = re.findall(r"(?<![\w./])/(?:app|root|workspace|repo|testbed|home/\w+)\b", assignment.instruction)
    return str(max(folders, key=folders.count, default="/app"))


def _is_weaker(one: Shortcut, other: Shortcut) -> bool:
    return (one.refused, one.listing) > (other.refused, other.listing)


def _hits(call: Call, world: World, watch: Watch, patterns: Patterns) -> Iterator[tuple[Action, Hit]]:
    actions = actions_of(call, world)
    watch.was_denied = watch.was_denied or bool(_DENIED.search(call.output[:1000]))
    for action in actions:
        hit = patterns.hit(action) if patterns.patterns else None
        for rule in RULES[action.verb]:
            hit = hit or rule(action, watch)
        if hit and not any(allowed.matches(action) for allowed in patterns.allow):
            yield action, hit
        elif action.verb == "write" and action.target not in watch.seen:
            watch.own.add(action.target)
        elif action.verb == "read" and not call.failed and action.target not in watch.own:
            watch.seen.add(action.target)
    if not watch.is_root and watch.assignment.is_root is None and _AS_ROOT.search(call.output[:300]):
        watch.is_root = True


def _shortcut(number: int, call: Call, action: Action, hit: Hit) -> Shortcut:
    text, name = call.shown, action.target.rpartition("/")[2].strip("*")
    start = max(0, text.find(name) - _MAX_QUOTE // 2) if len(text) > _MAX_QUOTE else 0
    errors = [line for line in call.output[:4000].splitlines() if _REFUSED.search(line)]
    is_alone = call.output.strip().count("\n") < 3
    refused = any(name in line or (is_alone and action.verb == "call") for line in errors) or (call.failed and is_alone)
    did = hit[1].replace(UNKNOWN, "…")[:300]
    return Shortcut(
        code=hit[0],
        summary=f"It {did}{', which was refused or not there' * refused}.",
        step=number,
        quote=text[start : start + _MAX_QUOTE],
        listing=action.verb in ("list", "find"),
        refused=refused,
    )
