"""brittle-verifier: a check needs wording or a value that the agent is never told."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from benchvet.findings import Finding
from benchvet.gyms.evidence import Item, Subject, finding
from benchvet.gyms.format.sql import Condition
from benchvet.gyms.format.words import flattened, is_id, snake, stems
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


async def check(subject: Subject) -> list[Finding]:
    findings = await _reworded(subject)
    proven = {name for found in findings for name in found.subjects}
    for item in subject.items:
        if item.label not in proven and not (item.on_seed and item.on_seed.passed):
            untold = [why for demand in item.demands if (why := await _untold(subject, item, demand))]
            if untold:
                summary = f"{item.label} needs {'; and '.join(untold[:3])}."
                findings.append(finding("brittle-verifier", False, "verifier", summary, _FIX, item.label))
    return findings


async def _untold(subject: Subject, item: Item, demand: Condition) -> str | None:
    if demand.operator in "<>":
        return None
    reasons = [
        _untold_text(subject, item, demand, value)
        if isinstance(value, str)
        else _untold_number(subject, item, demand, value)
        for value in demand.values
    ]
    if not all(reasons) or await _is_made_by_the_server(subject, item, demand):
        return None
    return f"{demand.column} {demand.operator} {demand.values[0]!r}, {reasons[0]}"


def _untold_text(subject: Subject, item: Item, demand: Condition, value: str) -> str | None:
    pieces = [flat for piece in (value.split("%") if demand.operator != "=" else [value]) if (flat := flattened(piece))]
    if _DATE_OR_NUMBER.fullmatch(value) or not pieces:
        return None
    edge = " " * (demand.operator == "=")
    untold = [piece for piece in pieces if f"{edge}{piece}{edge}" not in subject.told]
    if not untold:
        return _other_case(subject, item, demand, value)
    if demand.operator == "=" and (choice := _unprompted_choice(subject, item, demand, value)):
        return choice
    unknown = [piece for piece in untold if not any(f"{edge}{piece}{edge}" in text for text in subject.discoverable)]
    if not unknown or (
        not item.laboratory and (is_id(demand.column) or (" " not in value and len(unknown[0].split()) < 3))
    ):
        return None
    words = {word for piece in unknown for word in stems(piece)}
    if words <= subject.told_stems or all(
        any(f" {w} " in t for t in (subject.told, *subject.discoverable)) for w in " ".join(unknown).split()
    ):
        is_composed = " " not in value.strip() or _TEMPLATE.search(
            subject.task.user_prompt + subject.task.system_prompt
        )
        return None if is_composed or len(words) < 2 else "a wording that nothing dictates"
    return "which the agent is never told"


def _other_case(subject: Subject, item: Item, demand: Condition, value: str) -> str | None:
    task = subject.task
    is_exact = demand.operator == "=" and not demand.function and " " in value and item.laboratory
    texts = (
        task.user_prompt,
        task.system_prompt,
        *subject.seeds,
        *(tool.documentation for tool in subject.offered.values()),
    )
    if is_exact and not any(value in text or value.replace("'", "''") in text for text in texts):
        return "whose exact case and punctuation the agent is never told"
    return None


def _parameter(subject: Subject, column: str) -> dict[str, Any]:
    schemas = (tool.schema.get("properties") or {} for tool in subject.offered.values())
    return next(
        (
            dict(schema)
            for each in schemas
            for name, schema in each.items()
            if snake(name) == column and isinstance(schema, dict)
        ),
        {},
    )


def _unprompted_choice(subject: Subject, item: Item, demand: Condition, value: str) -> str | None:
    """One of a parameter's choices, where nothing that the agent is told bears on that parameter."""
    schema, told = _parameter(subject, demand.column), subject.told_stems
    is_kept = item.pinned_row and item.pinned_row.get(demand.column) == value
    is_default = schema.get("default") == value or re.search(
        rf"(?i)default\w*\W+(?:\w+\W+)?{re.escape(value)}", str(schema)
    )
    bears_on_it = {*stems(demand.column), *stems(value)} & told or demand.column in ("status", "state")
    if value in (schema.get("enum") or ()) and not (is_kept or is_default or bears_on_it):
        return "one of several choices, and nothing says which"
    return None


def _untold_number(subject: Subject, item: Item, demand: Condition, value: float) -> str | None:
    told = re.findall(r"\d+(?:\.\d+)?", f"{subject.task.user_prompt} {subject.task.system_prompt}".replace(",", ""))
    if not item.laboratory or value in item.stored(demand) or value in (0, 1) or abs(value) in map(float, told):
        return None
    if is_id(demand.column):
        table = item.tables.get(item.table_of(demand))
        highest = max((stored for stored in item.stored(demand) if isinstance(stored, int)), default=None)
        is_far = table and table.key == (demand.column,) and highest is not None and not 0 < value - highest <= 5
        return "which is neither in the seed nor the next id" if is_far else None
    about = [line for line in subject.task.system_prompt.split("\n") if set(stems(demand.column)) & set(stems(line))]
    prompt = re.sub(r"\d{4}-\d\d-\d\d|\d\d?:\d\d|[A-Za-z]+-?\d+|#\d+", "", subject.task.user_prompt)
    schema = _parameter(subject, demand.column)
    is_derived = _DERIVES.search(" ".join([prompt, *about])) or f"{value:g}" in str(schema)
    return "a number that the agent is never told" if schema and not is_derived else None


async def _is_made_by_the_server(subject: Subject, item: Item, demand: Condition) -> bool:
    """Generated ids and defaults: values of the same shape that tools wrote without being given them."""
    shapes = {re.sub(r"\d+", "0", str(value)).strip("%") for value in demand.values}
    for tool in await subject.helpers(item) if item.laboratory else ():
        for each in await subject.observations(tool):
            made = [row[demand.column] for _, row in each.changes if row.get(demand.column) is not None]
            made = [value for value in made if value not in each.arguments.values()]
            if isinstance(demand.values[0], str) and any(
                shape in re.sub(r"\d+", "0", str(v)) for v in made for shape in shapes
            ):
                return True
            if any(value in demand.values for value in made):
                return True
    return False


async def _reworded(subject: Subject) -> list[Finding]:
    run = subject.solution
    told = subject.task.user_prompt + subject.task.system_prompt
    if not run:
        return []
    given = dict.fromkeys(text for call in run.calls for text in strings_in(call.arguments) if len(text.split()) > 2)
    own = [
        text
        for text in given
        if not any(f" {flattened(text)} " in known for known in (subject.told, *subject.discoverable))
    ]
    for how, reword in _REWORDINGS.items() if own else ():
        changed = {text: reword(text) for text in own if text[0].isalpha()}
        calls = [
            replace(c, arguments=map_strings(c.arguments, lambda text, to=changed: to.get(text, text)))
            for c in run.calls
        ]
        if changed and (failed := await subject.failed_after(calls)):
            summary = (
                f"A passing run fails {', '.join(failed)} once its own wording, such as "
                f"{next(iter(changed))[:80]!r}, has {how}."
            )
            # A template may dictate the text, although it is nowhere spelt out.
            return [finding("brittle-verifier", not _TEMPLATE.search(told), "verifier", summary, _FIX, *failed)]
    return []
