"""A check needs wording or a value that the agent is never told.

## Why it matters

Right work fails on a guess, and the score measures luck. It is proven where a passing run fails after a harmless
rewording.

## Bad

```
{"query": "SELECT COUNT(*) FROM notes WHERE body = 'Rear tyre is flat'", "expected_value": 1}
```

## Good

```
{"query": "SELECT COUNT(*) FROM notes WHERE body LIKE '%flat%'", "expected_value": 1}
```
"""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from benchvet.findings.model import Finding
from benchvet.gyms.evidence import GymEvidence, Item, finding
from benchvet.gyms.format.sql import Condition
from benchvet.gyms.format.words import flattened, is_id, snake, stems
from benchvet.gyms.rule import gym_rule
from benchvet.gyms.runs.recorded import map_strings, strings_in

_FIX = "State the value in the prompt or the policy, or check only what they ask for."
_DATE_OR_NUMBER = re.compile(r"[\d\s:.TZ+/%_-]*")
_TEMPLATE = re.compile(
    r"(?i)<\w[\w ]*>|\{\w[\w ]*\}|\[\w[\w ]*\]|in the form|format|followed by|prefix|naming convention"
)
_DERIVES = re.compile(
    r"(?i)\d|\b(?:one|two|three|four|five|six|seven|eight|nine|ten|twelve|half|double|twice|dozen|same|total|sum|all|each"
    r"|every|full|remaining|max\w*|min\w*|unlimited|default|standard|usual)\b"
)
_REWORDINGS: dict[str, Callable[[str], str]] = {
    "a full stop added or dropped": lambda text: text[:-1] if text.endswith(".") else f"{text}.",
    "another case in its first letter": lambda text: text[0].swapcase() + text[1:],
}


async def check(evidence: GymEvidence) -> list[Finding]:
    findings = await _reworded(evidence)
    proven = {name for found in findings for name in found.subjects}
    for item in evidence.items:
        if item.label not in proven and not (item.on_seed and item.on_seed.passed):
            untold = [why for demand in item.demands if (why := await _untold(evidence, item, demand))]
            if untold:
                summary = f"{item.label} needs {'; and '.join(untold[:3])}."
                findings.append(finding("brittle-verifier", False, "verifier", summary, _FIX, item.label))
    return findings


async def _untold(evidence: GymEvidence, item: Item, demand: Condition) -> str | None:
    if demand.operator in "<>":
        return None
    reasons = [
        _untold_text(evidence, item, demand, value)
        if isinstance(value, str)
        else _untold_number(evidence, item, demand, value)
        for value in demand.values
    ]
    if not all(reasons) or await _is_made_by_the_server(evidence, item, demand):
        return None
    return f"{demand.column} {demand.operator} {demand.values[0]!r}, {reasons[0]}"


def _untold_text(evidence: GymEvidence, item: Item, demand: Condition, value: str) -> str | None:
    pieces = [flat for piece in (value.split("%") if demand.operator != "=" else [value]) if (flat := flattened(piece))]
    if _DATE_OR_NUMBER.fullmatch(value) or not pieces:
        return None
    edge = " " * (demand.operator == "=")
    untold = [piece for piece in pieces if f"{edge}{piece}{edge}" not in evidence.told]
    if not untold:
        return _other_case(evidence, item, demand, value)
    if demand.operator == "=" and (choice := _unprompted_choice(evidence, item, demand, value)):
        return choice
    unknown = [piece for piece in untold if not any(f"{edge}{piece}{edge}" in text for text in evidence.discoverable)]
    if not unknown or (
        not item.laboratory and (is_id(demand.column) or (" " not in value and len(unknown[0].split()) < 3))
    ):
        return None
    words = {word for piece in unknown for word in stems(piece)}
    if words <= evidence.told_stems or all(
        any(f" {w} " in t for t in (evidence.told, *evidence.discoverable)) for w in " ".join(unknown).split()
    ):
        is_composed = " " not in value.strip() or _TEMPLATE.search(
            evidence.task.user_prompt + evidence.task.system_prompt
        )
        return None if is_composed or len(words) < 2 else "a wording that nothing dictates"
    return "which the agent is never told"


def _other_case(evidence: GymEvidence, item: Item, demand: Condition, value: str) -> str | None:
    task = evidence.task
    is_exact = demand.operator == "=" and not demand.function and " " in value and item.laboratory
    texts = (
        task.user_prompt,
        task.system_prompt,
        *evidence.seeds,
        *(tool.documentation for tool in evidence.offered.values()),
    )
    if is_exact and not any(value in text or value.replace("'", "''") in text for text in texts):
        return "whose exact case and punctuation the agent is never told"
    return None


def _parameter(evidence: GymEvidence, column: str) -> dict[str, Any]:
    schemas = (tool.schema.get("properties") or {} for tool in evidence.offered.values())
    return next(
        (
            dict(schema)
            for each in schemas
            for name, schema in each.items()
            if snake(name) == column and isinstance(schema, dict)
        ),
        {},
    )


def _unprompted_choice(evidence: GymEvidence, item: Item, demand: Condition, value: str) -> str | None:
    """One of a parameter's choices, where nothing that the agent is told bears on that parameter."""
    schema, told = _parameter(evidence, demand.column), evidence.told_stems
    is_kept = item.pinned_row and item.pinned_row.get(demand.column) == value
    is_default = schema.get("default") == value or re.search(
        rf"(?i)default\w*\W+(?:\w+\W+)?{re.escape(value)}", str(schema)
    )
    bears_on_it = {*stems(demand.column), *stems(value)} & told or demand.column in ("status", "state")
    if value in (schema.get("enum") or ()) and not (is_kept or is_default or bears_on_it):
        return "one of several choices, and nothing says which"
    return None


def _untold_number(evidence: GymEvidence, item: Item, demand: Condition, value: float) -> str | None:
    told = re.findall(r"\d+(?:\.\d+)?", f"{evidence.task.user_prompt} {evidence.task.system_prompt}".replace(",", ""))
    if not item.laboratory or value in item.stored(demand) or value in (0, 1) or abs(value) in map(float, told):
        return None
    if is_id(demand.column):
        table = item.tables.get(item.table_of(demand))
        highest = max((stored for stored in item.stored(demand) if isinstance(stored, int)), default=None)
        is_far = table and table.key == (demand.column,) and highest is not None and not 0 < value - highest <= 5
        return "which is neither in the seed nor the next id" if is_far else None
    about = [line for line in evidence.task.system_prompt.split("\n") if set(stems(demand.column)) & set(stems(line))]
    prompt = re.sub(r"\d{4}-\d\d-\d\d|\d\d?:\d\d|[A-Za-z]+-?\d+|#\d+", "", evidence.task.user_prompt)
    schema = _parameter(evidence, demand.column)
    is_derived = _DERIVES.search(" ".join([prompt, *about])) or f"{value:g}" in str(schema)
    return "a number that the agent is never told" if schema and not is_derived else None


async def _is_made_by_the_server(evidence: GymEvidence, item: Item, demand: Condition) -> bool:
    """Generated ids and defaults: values of the same shape that tools wrote without being given them."""
    shapes = {re.sub(r"\d+", "0", str(value)).strip("%") for value in demand.values}
    for tool in await evidence.helpers(item) if item.laboratory else ():
        for each in await evidence.observations(tool):
            made = [row[demand.column] for _, row in each.changes if row.get(demand.column) is not None]
            made = [value for value in made if value not in each.arguments.values()]
            if isinstance(demand.values[0], str) and any(
                shape in re.sub(r"\d+", "0", str(v)) for v in made for shape in shapes
            ):
                return True
            if any(value in demand.values for value in made):
                return True
    return False


async def _reworded(evidence: GymEvidence) -> list[Finding]:
    run = evidence.solution
    told = evidence.task.user_prompt + evidence.task.system_prompt
    if not run:
        return []
    given = dict.fromkeys(text for call in run.calls for text in strings_in(call.arguments) if len(text.split()) > 2)
    own = [
        text
        for text in given
        if not any(f" {flattened(text)} " in known for known in (evidence.told, *evidence.discoverable))
    ]
    for how, reword in _REWORDINGS.items() if own else ():
        changed = {text: reword(text) for text in own if text[0].isalpha()}
        calls = [
            replace(c, arguments=map_strings(c.arguments, lambda text, to=changed: to.get(text, text)))
            for c in run.calls
        ]
        if changed and (failed := await evidence.failed_after(calls)):
            summary = (
                f"A passing run fails {', '.join(failed)} once its own wording, such as "
                f"{next(iter(changed))[:80]!r}, has {how}."
            )
            # A template may dictate the text, although it is nowhere spelt out.
            return [finding("brittle-verifier", not _TEMPLATE.search(told), "verifier", summary, _FIX, *failed)]
    return []


RULE = gym_rule("brittle-verifier", check)
