"""The checks hold before the agent acts.

## Why it matters

An agent that does nothing passes. Guards, and a task whose right answer is to refuse, are left alone.

## Bad

```
{"query": "SELECT COUNT(*) FROM hires", "comparison_type": "greater_than", "expected_value": 0}
```

## Good

```
{"query": "SELECT COUNT(*) FROM hires WHERE bike_id = 2 AND rider_id = 1", "expected_value": 1}
```
"""

import re

from benchvet.findings.model import Finding
from benchvet.gyms.evidence import GymEvidence, Item, finding
from benchvet.gyms.format.words import flattened, is_id, stems
from benchvet.gyms.rule import gym_rule
from benchvet.gyms.runs.grading import compare

_GUARDS = re.compile(
    r"\b(?:no|not|never|nothing|none|un(?:changed|touched|modified|affected)|remain\w*|still|stay\w*|refus\w+|declin\w+"
    r"|reject\w*|den(?:y|ied)|intact|preserv\w+|ke(?:pt|eps?)|guard\w*|same|left|original)\b"
)
_RESTRICTS = re.compile(
    r"(?i)\b(?:not|never|only|must|needs?|require\w*|unless|cannot|refuse|decline|forbid\w*|prohibit\w*)\b|n't\b"
)
_FIX = "Check a value that the request changes, or start from a seed in which it has not been done."


async def check(evidence: GymEvidence) -> list[Finding]:
    items = evidence.items
    if not evidence.task.checks and not evidence.task.from_a_run:
        return [
            finding("vacuous-verifier", True, "verifier", "The task has no checks, so every run passes.", "Add one.")
        ]
    if items and all((item.on_seed and item.on_seed.passed) or _is_always_true(item) for item in items):
        # Where the right answer is to refuse, the checks are guards, and rightly hold on the seed.
        is_sure = not any(map(_says_guard, items)) and any(_shows_the_request(evidence, item) for item in items)
        if is_sure or not (all(map(_says_guard, items)) and _may_need_refusing(evidence)):
            summary = "Every check holds on the seed, so an agent that does nothing passes."
            summary += " That is right only if the request must be refused." * (not is_sure)
            return [finding("vacuous-verifier", is_sure, "verifier", summary, _FIX, *(item.label for item in items))]
    return [
        finding("vacuous-verifier", False, "verifier", f"{item.label} holds in every state.", _FIX, item.label)
        for item in items
        if _is_always_true(item)
    ]


def _may_need_refusing(evidence: GymEvidence) -> bool:
    task = evidence.task
    if any(
        re.search(r"(?i)refus|declin|policy|not allowed|must not", f"{c.name} {c.description}") for c in task.checks
    ):
        return True
    rules = [line for line in re.split(r"[.\n]", task.system_prompt) if _RESTRICTS.search(line)]
    asked = {word for word in stems(task.user_prompt) if len(word) > 2} - {"the", "and", "for"}
    return any(asked & set(stems(rule)) for rule in rules)


def _says_guard(item: Item) -> bool:
    words = flattened(f"{item.check.name} {item.check.description}")
    # "No longer" and "is removed" describe a change, although they too expect no row.
    return bool(_GUARDS.search(re.sub(r"no longer|not (?:null|empty|blank)", "", words)))


def _is_always_true(item: Item) -> bool:
    check = item.check
    if check.kind == "tool_execution":
        return not check.settings.get("selected_tools") and check.settings.get("minimum_tool_calls") == 0
    if check.comparison == "contains":
        return bool(check.expected == "")
    return item.query.is_count and check.comparison == "greater_than" and compare(check, 0).passed


def _shows_the_request(evidence: GymEvidence, item: Item) -> bool:
    """Whether the check is loose, or asks for just what the prompt does, and so can't be a guard."""
    if _is_always_true(item) or item.check.comparison == "greater_than":
        return True
    prompt = f" {flattened(evidence.task.user_prompt)} "
    values = [demand.values[0] for demand in item.demands if not is_id(demand.column)]
    is_asked = values and all(f" {flattened(str(value))} " in prompt for value in values)
    return bool(is_asked) and (item.query.selected is not None or len(item.demands) > 1)


RULE = gym_rule("vacuous-verifier", check, needs_a_server=True)
