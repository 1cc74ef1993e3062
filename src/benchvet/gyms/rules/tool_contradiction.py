"""A tool errors after writing, succeeds without writing, or refuses its own documented example.

## Why it matters

An agent that believes the tool retries and makes duplicates, or stops with the work undone. It is proven where the task
needs that tool.

## Bad

```
db.insert(row)
db.commit()
return Response(**lookup(row))  # raises
```

## Good

```
db.insert(row)
response = Response(**lookup(row))
db.commit()
return response
```
"""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from benchvet.findings.model import Finding
from benchvet.gyms.evidence import Component, GymEvidence, finding
from benchvet.gyms.format.words import is_about, is_id, snake, verb_of
from benchvet.gyms.rule import gym_rule
from benchvet.gyms.runs.recorded import Recorded, ToolCall, strings_in

if TYPE_CHECKING:
    from benchvet.gyms.server.laboratory import Laboratory, Observation

Fault = tuple[Component, str, str, bool]
"""Whose it is, what happens, the fix, and whether that is certain."""
_OF_THE_STATE = re.compile(
    r"(?i)not found|no such|does not exist|already|duplicate|unique|conflict|overlap|permission|forbidden"
    r"|authori|\b40[1349]\b"
    r"|insufficient|not enough|is (?:full|closed|not (?:available|active|open))|must be (?:after|before"
    r"|greater|less|later|earlier)|unavailable|transition"
    r"|in the past|\bno \w+ with"
)
_OF_THE_VALUE = re.compile(
    r"(?i)invalid|must (?:be|match|have)|unknown|unsupported|unrecogni|not (?:a )?valid|format|expected"
    r"|required|not allowed|not one of|accept"
)
_ATOMIC = "Make the write and the reply succeed or fail together."


async def check(evidence: GymEvidence) -> list[Finding]:
    findings = list(_from_runs(evidence))
    for tool in evidence.offered:
        if not (fault := await _fault(evidence, tool)):
            continue
        component, what, fix, is_certain = fault
        is_needed = tool in await evidence.needed_tools()
        could_help = any([tool in await evidence.helpers(item) for item in evidence.items if item.wants_change])
        if is_needed or could_help or (is_certain and evidence.task.selected_tools):
            summary = f"{tool} {what}.{'' if is_needed else ' The task may not need it.'}"
            findings.append(finding("tool-contradiction", is_certain and is_needed, component, summary, fix, tool))
    return findings


def _shown(observation: "Observation") -> str:
    return json.dumps(observation.arguments, ensure_ascii=False)[:300]


async def _fault(evidence: GymEvidence, tool: str) -> Fault | None:
    laboratory, seen = evidence.tools[tool], await evidence.observations(tool)
    for each in [each for each in seen if each.changes and not each.worked][:2]:
        again = await laboratory.on_the_seed(tool, each.arguments)
        if again.changes and not again.worked:
            tables = ", ".join(sorted({effect.table for effect, _ in again.changes}))
            return (
                "tool implementation",
                f"writes to {tables} and then answers {again.reply}, given {_shown(again)}",
                _ATOMIC,
                True,
            )
    return _silent(evidence, laboratory, tool, seen) or await _refused_example(evidence, laboratory, tool, seen)


def _silent(evidence: GymEvidence, laboratory: "Laboratory", tool: str, seen: list["Observation"]) -> Fault | None:
    worked, verb = [each for each in seen if each.worked], verb_of(tool)
    own = [name for name in laboratory.tables if is_about(tool, name)]
    fix = "Make it write what it reports, or return an error."
    if verb == "read" or not worked:
        return None
    if not any(each.changes for each in worked):
        if verb is None and not own:
            return None
        is_certain = (
            verb is not None
            and len(worked) > 1
            and not any(re.search(r"(?i)dry.?run|preview|already|no change", e.reply.text) for e in worked)
        )
        return (
            "tool implementation",
            f"answers {worked[0].reply} and writes nothing, given {_shown(worked[0])}",
            fix,
            is_certain,
        )
    written = {effect.table for each in worked for effect, _ in each.changes}
    for name in dict.fromkeys(name for each in worked for name in each.arguments if not is_id(name)):
        column = snake(name)
        homes = [table for table in written if column in laboratory.tables[table].types]
        values = [row[column] for each in worked for _, row in each.changes if row.get(column) is not None]
        given = {repr(each.arguments[name]) for each in worked if name in each.arguments}
        stored = [row.get(column) for table in homes for row in laboratory.rows[table]]
        is_new = homes and any(name in each.arguments and each.arguments[name] not in stored for each in worked)
        if is_new and not values and any(column in item.query.columns for item in evidence.items):
            return "tool implementation", f"accepts {name} and never stores it", fix, len(given) > 1
    return None


async def _refused_example(
    evidence: GymEvidence, laboratory: "Laboratory", tool: str, seen: list["Observation"]
) -> Fault | None:
    from benchvet.gyms.server.arguments import examples_of, parameters

    asked = evidence.task.user_prompt + " ".join(item.check.query for item in evidence.items)
    refused = [each for each in seen if each.documented is not None and not each.worked]
    if not any(each.worked for each in seen):
        # With no call that worked to vary, any call that used an example will do.
        examples = {name: examples_of(schema) for name, schema in parameters(laboratory.tools[tool]).items()}
        refused += [
            replace(e, documented=n) for e in seen[:2] for n, value in e.arguments.items() if value in examples[n]
        ]
    for each in refused[:6]:
        again = await laboratory.on_the_seed(tool, each.arguments)
        if again.worked:
            continue
        example = {each.documented: each.arguments[each.documented]} if each.documented else each.arguments
        named = [text for text in strings_in(example) if text in again.reply.text]
        is_about_value = bool(_OF_THE_VALUE.search(again.reply.text)) or again.reply.is_crash
        # An example's ids are often made up. One counts where the task itself relies on it.
        is_made_up = _OF_THE_STATE.search(again.reply.text) or any(
            is_id(k) and str(v) in again.reply.text and len(str(v)) > 2 for k, v in example.items()
        )
        is_relied_on = any(text in asked for text in named if len(text) > 3)
        if each.documented and not (named or snake(each.documented) in snake(again.reply.text)):
            continue
        if is_relied_on or (not is_made_up and (is_about_value or not each.documented)):
            what = f"refuses its documented example {json.dumps(example, ensure_ascii=False)[:300]} with {again.reply}"
            return "tool contract", what, "Correct the documentation or the tool.", is_about_value and not is_made_up
    return None


def _from_runs(evidence: GymEvidence) -> Iterator[Finding]:
    crashed = {call.tool: call for run in evidence.runs for call in run.calls if call.reply.is_crash}
    for tool, call in crashed.items():
        found = next((name for run in evidence.runs if (name := _row_found(evidence, run, tool))), None)
        summary = f"{tool} answered {call.reply} in a recorded run"
        summary += f", and yet {found} found what it had written." if found else ", which is a crash of the server."
        yield finding("tool-contradiction", found, "tool implementation", summary, _ATOMIC, tool)


def _row_found(evidence: GymEvidence, run: Recorded, tool: str) -> str | None:
    """The check that counted a row which only failed calls can have made."""
    own = [call for call in run.calls if call.tool == tool]
    if not own or verb_of(tool) != "create" or not all(call.reply.is_error for call in own):
        return None
    looked_up = " ".join(call.reply.text for call in run.calls[: run.calls.index(own[0])]).lower()
    for item in evidence.items:
        actual = run.outcomes.get(item.label, {}).get("actual")
        for demand in item.query.conditions if item.query.is_count and isinstance(actual, int) and actual else ():
            text = str(demand.values[0]).strip("%").lower()
            is_its_table = is_about(tool, demand.table or next(iter(item.query.tables)))
            if is_its_table and " " in text and text not in looked_up and any(_gave(call, text) for call in own):
                return item.label
    return None


def _gave(call: ToolCall, text: str) -> bool:
    return any(text in given.lower() for given in strings_in(call.arguments))


RULE = gym_rule("tool-contradiction", check, needs_a_server=True)
