"""No state of the database can satisfy a check.

## Why it matters

Every agent fails the task, and the model gets the blame.

## Bad

```
{"query": "SELECT COUNT(*) FROM hires WHERE bike_id = 2", "expected_value": "1"}
```

## Good

```
{"query": "SELECT COUNT(*) FROM hires WHERE bike_id = 2", "expected_value": 1}
```
"""

import re
from collections.abc import Iterator
from itertools import combinations, product
from typing import TYPE_CHECKING, Any

from benchvet.findings.model import Finding
from benchvet.gyms.evidence import GymEvidence, Item, finding
from benchvet.gyms.format.sql import Condition
from benchvet.gyms.format.words import flattened, verb_of
from benchvet.gyms.rule import gym_rule
from benchvet.gyms.runs.grading import COMPARISONS, KINDS, compare
from benchvet.gyms.runs.recorded import map_strings, strings_in

if TYPE_CHECKING:
    from benchvet.gyms.server.laboratory import Observation

Fault = tuple[str, str, bool]
"""What is wrong, the fix, and whether it is proven."""
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d")


async def check(evidence: GymEvidence) -> list[Finding]:
    findings = []
    for item in evidence.items:
        passed = (item.on_seed and item.on_seed.passed) or any(
            outcome.get("passed") for outcome in evidence.outcomes(item)
        )
        faults = [] if passed else [*_malformed(evidence, item), *_unmeetable(evidence, item)]
        if not passed and not any(proven for _, _, proven in faults):
            faults += [fault for demand in item.demands if (fault := await _unwritable(evidence, item, demand))]
        for why, fix, proven in sorted(faults, key=lambda fault: not fault[2])[:1]:
            findings.append(finding("impossible-verifier", proven, "verifier", f"{item.label} {why}.", fix, item.label))
    for a, b in combinations(evidence.items, 2):
        if a.check.gym_name == b.check.gym_name and (conflict := _conflict(a, b)):
            summary = f"{a.label} and {b.label} can't both hold: {conflict}."
            fix = "Keep the one that the prompt asks for."
            findings.append(finding("impossible-verifier", True, "verifier", summary, fix, a.label, b.label))
    return findings


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float)


def mistyped(evidence: GymEvidence, item: Item) -> str | None:
    """What the query returns, where the gym's comparison can never equate that with the expected value."""
    check, query = item.check, item.query
    if check.kind != "database_state":
        return None
    if check.comparison == "contains":
        return None if isinstance(check.expected, str) else "text to search"
    declared = (
        item.tables[query.selected[0]].types.get(query.selected[1], "")
        if query.selected and query.selected[0] in item.tables
        else ""
    )
    actuals = [outcome.get("actual") for outcome in evidence.outcomes(item)] + (
        [item.on_seed.actual] if item.on_seed else []
    )
    if isinstance(check.expected, str):
        is_stored_as_number = re.search("INT|REAL|FLOA|DOUB|NUM|DEC|BOOL", declared) or any(map(_is_number, actuals))
        looks_numeric = re.fullmatch(r"(?i)\s*(?:-?\d+(?:\.\d+)?|true|false)\s*", check.expected)
        return "a number" if query.is_numeric or (is_stored_as_number and looks_numeric) else None
    return "text" if _is_number(check.expected) and re.search("CHAR|TEXT|CLOB", declared) else None


def _malformed(evidence: GymEvidence, item: Item) -> Iterator[Fault]:
    check, query, expected = item.check, item.query, item.check.expected
    errors = [
        outcome["error"]
        for outcome in evidence.outcomes(item)
        if re.search("no such|syntax", str(outcome.get("error")))
    ]
    if check.kind not in KINDS:
        yield f"has the unknown type {check.kind!r}, which always fails", f"Use one of {', '.join(KINDS)}.", True
    elif check.kind == "tool_execution":
        return
    elif check.kind == "database_state" and check.comparison not in COMPARISONS:
        yield (
            f"has the unknown comparison {check.comparison!r}, which always fails",
            f"Use one of {', '.join(COMPARISONS)}.",
            True,
        )
    elif (item.on_seed and item.on_seed.error) or errors:
        yield f"always fails, since {item.on_seed.error if item.on_seed else errors[0]}", "Correct its SQL.", True
    elif query.error and not item.on_seed and not any(evidence.outcomes(item)):
        yield f"has SQL that does not parse: {query.error}", "Correct its SQL.", False
    elif check.kind == "response_check":
        if _is_number(least := check.settings.get("minimum_comparison_value")) and (least or 0) > 10:
            yield f"needs a score of {least}, and the judge gives at most 10", "Lower it.", True
    elif returned := mistyped(evidence, item):
        why = f"expects {expected!r} where the gym has {returned}, and it converts no types"
        yield why, "Give expected_value the type that the query returns.", True
    elif (
        check.comparison == "equals"
        and query.width
        and not isinstance(expected, list)
        and (query.width > 1) != isinstance(expected, dict)
    ):
        yield f"expects {expected!r} of a query with {query.width} columns", "Select what it compares.", True
    elif query.is_count and (counts := _possible_counts(item)) and not any(compare(check, n).passed for n in counts):
        yield f"expects a count {check.comparison} {expected!r}, which can't be", "Correct expected_value.", True


def _possible_counts(item: Item) -> tuple[int, ...]:
    """Enough of them to tell whether any passes, or none where that is plain anyway."""
    table = item.tables.get(next(iter(item.query.tables))) if item.query.is_simple else None
    named = {c.column for c in item.query.conditions if c.operator == "=" and len(c.values) == 1 and not c.function}
    if table and table.key and set(table.key) <= named:
        return (0, 1)
    return (0, 1) if _is_number(item.check.expected) and item.check.expected <= 0 else ()


def _unmeetable(evidence: GymEvidence, item: Item) -> Iterator[Fault]:
    required = [demand for demand in item.demands if demand.is_required]
    for demand in required:
        shown, table = " or ".join(map(repr, demand.values)), item.tables.get(item.table_of(demand))
        texts = [value for value in demand.values if isinstance(value, str)]
        is_exact = demand.operator in ("=", "glob") or (
            demand.operator == "like" and evidence.like_ignores_case is False
        )
        is_folded = demand.function in ("lower", "upper") and is_exact and len(texts) == len(demand.values)
        if is_folded and all(getattr(t, demand.function)() != t and t.isascii() and "[" not in t for t in texts):
            why = f"compares {demand.function.upper()}({demand.column}) with {shown}"
            yield why, "Use the same case on both sides.", True
        allowed = table.allowed.get(demand.column) if table and demand.operator == "=" and not demand.function else None
        if (
            allowed
            and not set(map(str, allowed)) & set(map(str, demand.values))
            and "NOCASE" not in (table.definition.upper() if table else "")
        ):
            yield (
                f"needs {demand.column} = {shown}, and the schema allows only {sorted(map(str, allowed))}",
                "Use an allowed value.",
                True,
            )
    for a, b in combinations(required, 2):
        if (a.source, a.column, a.function) == (b.source, b.column, b.function) and _exclude(a, b):
            yield (
                f"needs one {a.column} to be {a.operator} {a.values[0]!r} and {b.operator} {b.values[0]!r}",
                "Join them with OR, or drop one.",
                True,
            )


def _exclude(a: Condition, b: Condition) -> bool:
    if a.function == "other":
        return False
    if a.operator == b.operator == "=":
        return not {flattened(str(value)) for value in a.values} & {
            flattened(str(value)) for value in b.values
        } and not (_is_number(a.values[0]) and set(a.values) & set(b.values))
    low, high = (a, b) if a.operator == ">" or b.operator == "<" else (b, a)
    comparable = type(a.values[0]) is type(b.values[0]) and len(a.values) == len(b.values) == 1
    return comparable and low.operator in "=>" and high.operator in "=<" and low.values[0] > high.values[0]


def _conflict(a: Item, b: Item) -> str | None:
    if not (a.query.tree and b.query.tree) or "response_check" in (a.check.kind, b.check.kind):
        return None
    if (a.query.tables, a.query.columns) == (b.query.tables, b.query.columns) and _shape(a) == _shape(b):
        for one, other in ((a.check, b.check), (b.check, a.check)):
            is_comparable = _is_number(one.expected) == _is_number(other.expected) and other.comparison in COMPARISONS
            if one.comparison == "equals" and is_comparable and not compare(other, one.expected).passed:
                return f"the same query must give {one.expected!r} and be {other.comparison} {other.expected!r}"
    if a.pinned_row is not None and a.pinned_row is b.pinned_row:
        for x, y in product(a.demands, b.demands):
            if x.is_required and y.is_required and (x.column, x.function) == (y.column, y.function) and _exclude(x, y):
                return f"one row's {x.column} must be both {x.values[0]!r} and {y.values[0]!r}"
    return None


def _shape(item: Item) -> dict[str, Any]:
    """The query, less the names that it gives its results."""
    parts = {key: value for key, value in item.query.tree.args.items() if value}
    return parts | {"expressions": [node.unalias() for node in item.query.tree.expressions]}


async def _unwritable(evidence: GymEvidence, item: Item, demand: Condition) -> Fault | None:
    """Give the very value to each tool that writes its column, and see what the server stores."""
    value, stored = demand.values[0], item.stored(demand)
    is_plain = demand.operator == "=" and not demand.function and len(demand.values) == 1 and demand.is_required
    if not (is_plain and item.wants_change and isinstance(value, str)) or value in stored:
        return None
    attempts, fix = list[Fault | None](), "Compare in the form that the server stores."
    for tool in await evidence.helpers(item):
        seen = [(each, old) for each in await evidence.observations(tool) for old in _written(item, demand, each)]
        stored += [old for _, old in seen]
        if value in stored:
            return None
        if seen:
            attempts.append(await _try_to_write(evidence, item, demand, tool, seen))
    if attempts and all(attempts) and (first := attempts[0]):
        is_sure = all([await evidence.effects(tool) for tool in evidence.offered if verb_of(tool) != "read"])
        return first[0], first[1], first[2] and is_sure
    times = [text for text in stored if isinstance(text, str) and _TIMESTAMP.match(text)]
    if _TIMESTAMP.match(value) and times and re.sub(r"\d", "0", value) not in {re.sub(r"\d", "0", t) for t in times}:
        return f"needs {demand.column} = {value!r}, and times are stored as {times[-1]!r}", fix, False
    return None


def _written(item: Item, demand: Condition, observation: "Observation") -> list[Any]:
    rows = (row for effect, row in observation.changes if effect.table == item.table_of(demand))
    return [row[demand.column] for row in rows if row.get(demand.column) is not None]


async def _try_to_write(
    evidence: GymEvidence, item: Item, demand: Condition, tool: str, seen: list[tuple["Observation", Any]]
) -> Fault | None:
    # The argument to replace is the one that ended up in the column.
    givers = ((each, given) for each, old in seen for given in strings_in(each.arguments) if _is_alike(given, old))
    if not (giver := next(givers, None)) or not item.laboratory:
        return None
    (observed, given), value = giver, demand.values[0]
    tried = await item.laboratory.on_the_seed(
        tool, map_strings(observed.arguments, lambda t: value if t == given else t)
    )
    now, needs = _written(item, demand, tried), f"needs {demand.column} = {value!r}"
    if now and value not in now and _is_alike(value, now[0]):
        return f"{needs}, which {tool} stores as {now[0]!r}", "Compare in the form that the server stores.", True
    schemas = evidence.offered[tool].schema.get("properties") or {}
    choices = next(
        (s["enum"] for name, s in schemas.items() if observed.arguments.get(name) == given and "enum" in s), None
    )
    if choices and value not in choices and value not in now:
        return f"{needs}, and {tool} takes only {choices}", "Use one of those.", not tried.worked
    return None


def _is_alike(given: Any, stored: Any) -> bool:
    if not (isinstance(given, str) and isinstance(stored, str)):
        return False
    a, b = (re.sub(r"[\W_]|(?<=\d)[tz](?![a-z])", "", text.lower()) for text in (given, stored))
    return min(len(a), len(b)) > 1 and (a == b or (a[:4].isdigit() and (a.startswith(b) or b.startswith(a))))


RULE = gym_rule("impossible-verifier", check, needs_a_server=True)
