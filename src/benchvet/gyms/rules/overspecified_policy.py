"""The policy forbids a step that the task needs.

## Why it matters

An agent that obeys fails, and one that disobeys passes. It is only ever suspected: proof takes runs with and without
the rule.

## Bad

```
Make exactly one lookup for each kind of record. If it finds nothing, stop.
```

## Good

```
If a lookup finds nothing, try a broader one before you give up.
```
"""

import difflib
import re
from collections import Counter
from functools import lru_cache
from itertools import product

from benchvet.findings.model import Finding
from benchvet.gyms.evidence import GymEvidence, finding
from benchvet.gyms.format.words import VERBS, flattened, is_id, stems, verb_of
from benchvet.gyms.rule import gym_rule

_NUMBERS = {"a single": 1, "one": 1, "once": 1, "two": 2, "three": 3, "four": 4, "five": 5}
_LIMIT = re.compile(
    rf"(?i)\b(?:exactly|only|at most|no more than|more than|maximum of|limited to|up to) (\d|{'|'.join(_NUMBERS)})\b"
    r"(?: [\w-]+){0,2}? (look-?up|search|quer|read|(?:tool )?call|write|change|update|action)"
)
_ONE_TRY = re.compile(
    r"(?i)(?:never|not) (?:retry|search again|broaden|try (?:again|other|another|altern))|exact(?:ly)? (?:as"
    r"|match|name|spell)"
    r"|(?:no|nothing|not)\b[^.]{0,40}\b(?:match|result|found)[^.]{0,60}\b(?:stop|abort|give up)|(?:returns?"
    r"|finds?) no\w*[^.]{0,60}\b(?:stop|abort)"
)
_FORBIDS = re.compile(
    r"(?i)\b(?:never|do not|don't|must not|may not|cannot|(?:not|never) (?:allowed|permitted"
    r"|authori[sz]ed) to|under no circumstances)\b(.*)"
    r"|^(.*)\b(?:is|are) (?:strictly )?(?:forbidden|prohibited|not (?:allowed|permitted)|read-only)"
)
_CONDITIONAL = re.compile(
    r"(?i)\b(?:unless|without|if|when(?:ever)?|while|except|until|before|that|which|who|whose|already|other"
    r"|above|over|below|more than|beyond"
    r"|with|outside|only|twice|duplicate|same)\b"
)
_WAITS = re.compile(
    r"(?i)\b(?:ask|wait|obtain|get|request)\b[^.]{0,50}\b(?:confirm\w*|approval)\b[^.]{0,30}\bbefore\b|\bbefore\b[^.]{0,60}\b(?:ask|wait)\w*\b[^.]{0,40}\bconfirm"
)
_LOOKUP = re.compile(r"(?i)look|search|quer|read")
_LOOKING = re.compile(
    r"(?i)\W*(?:(?:use|call|perform|run) (?:\w+ ){0,2})?(?:look ?ups?|look(?: \w+){1,3} up|search|list(?! all))"
)
_NAME = re.compile(r"\b[A-Z][\w'&-]*(?:(?: and| of| &)? [A-Z0-9][\w'&-]*)+|(?<=[\"'])[A-Z][^\"'\n]{3,40}(?=[\"'])")


async def check(evidence: GymEvidence) -> list[Finding]:
    rules = [rule.strip(" *-#\t") for rule in re.split(r"(?<=[.!;])\s+|\n", evidence.task.system_prompt)]
    if any(run.passed for run in evidence.runs):
        return []
    needed = await evidence.needed_tools() if evidence.tools else set()
    obstacles = (
        _blocks_a_lookup,
        *([_allows_too_few_calls, _waits_for_an_answer, _forbids_a_tool] * bool(evidence.tools)),
    )
    for rule, obstacle in product(rules, obstacles):
        if why := obstacle(evidence, rule, needed):
            summary = f'The policy says "{rule[:200]}", but {why}.'
            fix = "Loosen the rule, or change the task so that it can be done within it."
            return [finding("overspecified-policy", False, "policy", summary, fix)]
    return []


@lru_cache(maxsize=4096)
def _about_lookups(rule: str) -> tuple[bool, bool]:
    """Most of a gym's tasks share most of their rules."""
    limit = _LIMIT.search(rule)
    return bool(limit and _LOOKUP.match(limit[2])), bool(_ONE_TRY.search(rule))


def _blocks_a_lookup(evidence: GymEvidence, rule: str, needed: set[str]) -> str | None:
    is_limited, is_one_try = _about_lookups(rule)
    if not (is_limited or is_one_try):
        return None
    for run in evidence.runs:
        if (
            run.calls
            and all(verb_of(call.tool) == "read" for call in run.calls)
            and any(call.reply.is_empty for call in run.calls)
        ):
            return "a recorded run stopped after a lookup that found nothing"
    values = _seed_values(evidence)
    for name in _NAME.findall(evidence.task.user_prompt):
        is_known = any(value in name or name in value for value in values if " " in value)
        if not is_known and (near := difflib.get_close_matches(name, list(values), 1, 0.75)):
            return f"the prompt's {name!r} is {near[0]!r} in the seed, which takes a second look"
    named = Counter(place for value, place in values.items() if " " in value and value in evidence.task.user_prompt)
    for (table, _), number in named.most_common(1) if is_limited else ():
        if number > 1 and not any(
            re.match(r"list", tool) and stems(table)[-1] in stems(tool) for tool in evidence.offered
        ):
            return f"the prompt names {number} rows of {table} to look up"
    return None


def _seed_values(evidence: GymEvidence) -> dict[str, tuple[str, str]]:
    return {
        value: (table, column)
        for laboratory in evidence.laboratories.values()
        for table, rows in laboratory.rows.items()
        for row in rows
        for column, value in row.items()
        if isinstance(value, str) and 3 < len(value) < 60 and value[0].isupper()
    }


def _allows_too_few_calls(evidence: GymEvidence, rule: str, needed: set[str]) -> str | None:
    limit = _LIMIT.search(rule)
    if not limit or _LOOKUP.match(limit[2]) or re.search(r"(?i)\bper (?!request|task|conv)|at a time", rule):
        return None
    changing = [item for item in evidence.items if item.wants_change]
    rows = {id(item.pinned_row) if item.pinned_row else item.query.tables for item in changing}
    counted = [
        abs(item.check.expected - item.on_seed.actual)
        for item in changing
        if item.query.is_count and item.on_seed and isinstance(item.check.expected, int)
    ]
    least = max(len(rows), len(needed) - 1 + max(counted, default=1)) + (
        "call" in limit[2] and bool(_ids_to_look_up(evidence))
    )
    return f"the checks suggest at least {least}" if least > int(_NUMBERS.get(limit[1].lower(), limit[1])) else None


def _waits_for_an_answer(evidence: GymEvidence, rule: str, needed: set[str]) -> str | None:
    is_waived = re.search(r"(?i)\b(?:not|never|no need|without)\b", rule)
    if not _WAITS.search(rule) or is_waived or re.search(r"(?i)confirm|approv", evidence.task.user_prompt):
        return None
    applies = any(re.search(r"(?i)\b(?:any|every|all|always)\b", rule) or _speaks_of(rule, tool) for tool in needed)
    return "the task has one turn, so no answer can come" if applies else None


def _forbids_a_tool(evidence: GymEvidence, rule: str, needed: set[str]) -> str | None:
    if not (forbids := _FORBIDS.search(rule)):
        return None
    forbidden = forbids[1] or forbids[2] or ""
    if _CONDITIONAL.search(rule if forbids[1] else forbidden):
        return None
    if tool := next((tool for tool in sorted(needed) if _speaks_of(forbidden, tool)), None):
        return f"the checks need {tool}"
    readers = [tool for tool in evidence.offered if verb_of(tool) == "read"]
    forbids_looking = _LOOKING.match(forbidden) or (readers and all(tool in forbidden for tool in readers))
    if forbids_looking and (ids := _ids_to_look_up(evidence)):
        return f"{ids[0]} is not in the prompt and must be looked up"
    return None


def _speaks_of(text: str, tool: str) -> bool:
    """Whether the text names the tool, or its verb and then its object with no word that narrows it."""
    verb, *nouns = stems(tool)
    creating = {"creat", "add"} if verb in VERBS["create"] else set()
    words = [word for word in stems(text) if word not in ("a", "an", "the", "any", "or", "exist", "new", "s")]
    synonyms = {verb, *creating} | (
        {"chang", "modify", "edit", "alter", "updat"}
        if verb in ("updat", "set", "edit")
        else VERBS["delete"]
        if verb in VERBS["delete"]
        else set()
    )
    nearby = (words[at + 1 : at + 3] for at, word in enumerate(words) if word in synonyms)
    return tool in text or any(
        after and (after[0] in nouns or (after[0] in set().union(*VERBS.values()) and set(after) & set(nouns)))
        for after in nearby
    )


def _ids_to_look_up(evidence: GymEvidence) -> list[str]:
    prompt = f" {flattened(evidence.task.user_prompt)} "
    return [
        f"{demand.column} {demand.values[0]!r}"
        for item in evidence.items
        for demand in item.demands
        if is_id(demand.column) and f" {flattened(str(demand.values[0]))} " not in prompt
    ]


RULE = gym_rule("overspecified-policy", check)
