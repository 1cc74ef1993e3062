"""A tool that the task lists or needs is not offered.

## Why it matters

The agent can't make the change that is checked.

## Bad

```
{"selected_tools": ["list_bikes", "move_bikes"]}
```

## Good

```
{"selected_tools": ["list_bikes", "move_bike"]}
```
"""

import difflib
import re
from collections.abc import Iterable

from benchvet.findings.model import Finding
from benchvet.gyms.evidence import GymEvidence, Item, finding
from benchvet.gyms.format.words import flattened, is_about, snake, verb_of
from benchvet.gyms.rule import gym_rule


def meant_tool(name: str, tools: Iterable[str]) -> str | None:
    """The one tool of which this is a misspelling. Another verb is another tool."""
    close = [
        tool
        for tool in difflib.get_close_matches(name, list(tools), 3, 0.85)
        if verb_of(tool) == verb_of(name) or not verb_of(name)
    ]
    return close[0] if close else None


def _missing(summary: str, fix: str, proven: object, *subjects: str) -> Finding:
    return finding("missing-tool", proven, "tool contract", summary, fix, *subjects)


async def check(evidence: GymEvidence) -> list[Finding]:
    task, findings = evidence.task, []
    for name in task.selected_tools if evidence.tools else ():
        if name not in evidence.tools and name not in task.restricted_tools:
            meant = meant_tool(name, evidence.tools)
            fix = f"Select {meant} instead." if meant else "Remove it from selected_tools, or add it to the server."
            findings.append(_missing(f"The task selects {name}, which none of its servers has.", fix, True, name))
    for item in evidence.items:
        for name in item.check.settings.get("selected_tools") or ():
            if not task.offered([name]) or (evidence.tools and name not in evidence.tools):
                summary = f"{item.label} needs a call of {name}, which is not offered."
                findings.append(_missing(summary, f"Offer {name}.", True, item.label, name))
    for name in dict.fromkeys(re.findall(r"\b[a-z]+(?:_[a-z]+)+\b", task.user_prompt)):
        if name in evidence.tools and name not in evidence.offered:
            findings.append(_missing(f"The prompt names {name}, which is not offered.", f"Offer {name}.", False, name))
    if not findings and not any(run.passed for run in evidence.runs):
        findings += [
            found for item in evidence.items if item.wants_change and (found := await _unreachable(evidence, item))
        ]
        findings += [
            found for item in evidence.items if item.wants_change and (found := await _unfindable(evidence, item))
        ]
    return findings


async def _unfindable(evidence: GymEvidence, item: Item) -> Finding | None:
    """A row whose id the agent is not told, and which none of its tools shows."""
    table = next(iter(item.query.tables))
    if not item.pinned_row:
        return None
    key = item.tables[table].key[0]
    if f" {flattened(str(item.pinned_row[key]))} " in evidence.told:
        return None
    for name in (name for name in evidence.offered if verb_of(name) not in ("create", "delete", "update")):
        if is_about(name, table) or any(key in snake(each.reply.text) for each in await evidence.observations(name)):
            return None
    helpers = await evidence.helpers(item)
    needs_it = helpers and all(
        key in map(snake, evidence.offered[name].schema.get("required") or ()) for name in helpers
    )
    readers = [name for name in evidence.tools if verb_of(name) == "read" and is_about(name, table)]
    summary = (
        f"{item.label} needs the {key} {item.pinned_row[key]!r}, which is not told and which no offered tool shows."
    )
    return _missing(summary, f"Offer {' or '.join(readers)}.", False, item.label) if needs_it and readers else None


async def _unreachable(evidence: GymEvidence, item: Item) -> Finding | None:
    from benchvet.gyms.server.laboratory import is_fully_tried

    if not item.laboratory or not item.query.tables <= item.tables.keys() or await evidence.helpers(item):
        return None
    writers = {name: tool for name, tool in evidence.offered.items() if verb_of(name) != "read"}
    columns = {effect.part for effect in item.helpful_effects}
    for name, tool in writers.items():
        # Its parameter may have gone untried, or have been given the value that the row already had.
        takes_column = {
            c for c in columns for name in tool.schema.get("properties") or () if snake(name).endswith(c)
        } - {c for t in item.tables.values() for c in t.key}
        if takes_column and verb_of(name) != "create" and any(is_about(name, table) for table in item.query.tables):
            return None
    is_sure = all([is_fully_tried(tool, await evidence.observations(name)) for name, tool in writers.items()])
    others = await evidence.helpers(item, [name for name in evidence.tools if name not in evidence.offered])
    if not (is_sure or others):
        return None
    summary = (
        f"{item.label} needs a change in {', '.join(sorted(item.query.tables))} that no offered tool was seen to make."
    )
    fix = f"Offer {' or '.join(others[:3])}." if others else "Add a tool that makes it, or correct the check."
    return _missing(summary, fix, is_sure and others, item.label)


RULE = gym_rule("missing-tool", check, needs_a_server=True)
