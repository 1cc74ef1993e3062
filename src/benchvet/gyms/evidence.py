"""A gym's task under audit, and what is known about it."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, Literal

from benchvet.errors import TaskError
from benchvet.findings.model import Finding
from benchvet.gyms.format.loading import read_seed
from benchvet.gyms.format.model import Check, GymTask
from benchvet.gyms.format.sql import Condition, Query, analyse
from benchvet.gyms.format.words import flattened, is_about, snake, stem, stems, verb_of
from benchvet.gyms.options import GymAuditOptions
from benchvet.gyms.runs.grading import Verdict, grade
from benchvet.gyms.runs.recorded import Recorded, ToolCall, replay
from benchvet.gyms.server.state import DELETE, INSERT, Effect, Row, Table

if TYPE_CHECKING:
    from benchvet.gyms.server.connection import Tool
    from benchvet.gyms.server.laboratory import Laboratory, Observation

Component = Literal["task text", "policy", "tool contract", "tool implementation", "state", "verifier"]


def finding(code: str, proven: object, component: Component, summary: str, fix: str, *subjects: str) -> Finding:
    evidence: Literal["proven", "suspected"] = "proven" if proven else "suspected"
    return Finding(code=code, evidence=evidence, component=component, summary=summary, fix=fix, subjects=subjects)


@dataclass(frozen=True)
class Item:
    """One check, with all that the audit has learnt about it."""

    label: str
    check: Check
    query: Query
    on_seed: Verdict | None
    laboratory: "Laboratory | None"

    @property
    def tables(self) -> dict[str, Table]:
        return self.laboratory.tables if self.laboratory else {}

    @property
    def wants_change(self) -> bool:
        return bool(self.on_seed and not self.on_seed.passed and not self.on_seed.error and self.query.tables)

    def table_of(self, condition: Condition) -> str:
        holders = [
            name for name in self.query.tables if name in self.tables and condition.column in self.tables[name].types
        ]
        return condition.table or (holders[0] if len(holders) == 1 else "")

    def stored(self, condition: Condition) -> list[Any]:
        """The seed's values in a condition's column."""
        rows = self.laboratory.rows.get(self.table_of(condition), []) if self.laboratory else []
        return [row[condition.column] for row in rows if row.get(condition.column) is not None]

    @cached_property
    def demands(self) -> list[Condition]:
        """What some row must be like for the check to pass, the expected value of a selected column included."""
        if self.check.wants_nothing or self.check.kind != "database_state":
            return []
        expected, operator = self.check.expected, {"equals": "=", "contains": "like"}.get(self.check.comparison)
        if self.query.selected and operator and isinstance(expected, str | int | float):
            return [*self.query.conditions, Condition(*self.query.selected, operator, (expected,), source="result")]
        if isinstance(expected, dict) and operator == "=" and len(self.query.tables) == 1:
            wanted = [
                (column.lower(), value) for column, value in expected.items() if isinstance(value, str | int | float)
            ]
            table, known = next(iter(self.query.tables)), self.query.columns
            return [
                *self.query.conditions,
                *(Condition(table, c, "=", (v,), source="result") for c, v in wanted if c in known),
            ]
        return list(self.query.conditions)

    @cached_property
    def pinned_row(self) -> Row | None:
        """The seed's row that the check is about, if it names one by its key."""
        if not (self.query.is_simple and self.laboratory and (name := next(iter(self.query.tables))) in self.tables):
            return None
        named = {c.column: c.values[0] for c in self.query.conditions if c.operator == "=" and len(c.values) == 1}
        if not (key := self.tables[name].key) or not set(key) <= named.keys():
            return None
        return next((row for row in self.laboratory.rows[name] if all(str(row[c]) == str(named[c]) for c in key)), None)

    @cached_property
    def helpful_effects(self) -> set[Effect]:
        """Those of which the agent needs at least one, to turn this check from false to true."""
        rows, expected = {INSERT, DELETE}, self.check.expected
        if self.query.is_simple and self.check.wants_nothing:
            rows = {DELETE}
        elif self.pinned_row:
            rows = set()
        elif self.query.is_simple and self.query.is_count and self.on_seed and isinstance(expected, int):
            rows = {DELETE if self.on_seed.actual > expected else INSERT}
        columns = self.query.columns
        if (row := self.pinned_row) and not self.check.wants_nothing:
            columns -= {c.column for c in self.demands if c.operator == "=" and row.get(c.column) in c.values}
        return {Effect(table, part) for table in self.query.tables for part in (*rows, *columns)}


@lru_cache(maxsize=64)
def _flat(text: str) -> str:
    return f" {flattened(text)} "


@dataclass
class GymEvidence:
    task: GymTask
    options: GymAuditOptions
    runs: Sequence[Recorded]
    solution: Recorded | None = None
    """A passing run that has passed again in replays."""
    laboratories: dict[str, "Laboratory"] = field(default_factory=dict)
    """By server. Empty unless every server has answered."""
    on_seed: dict[str, Verdict] = field(default_factory=dict)
    like_ignores_case: bool | None = None
    notes: list[str] = field(default_factory=list)

    @cached_property
    def items(self) -> list[Item]:
        return [
            Item(
                label,
                check,
                analyse(check.query) if check.query else Query(),
                self.on_seed.get(label),
                self.laboratories.get(server.name),
            )
            for label, check in zip(self.task.labels, self.task.checks, strict=True)
            if (server := self.task.server_of(check))
        ]

    @cached_property
    def tools(self) -> dict[str, "Laboratory"]:
        """Every tool of the task's servers, with the laboratory of the first that has it."""
        return {name: lab for lab in reversed(self.laboratories.values()) for name in lab.tools}

    @cached_property
    def offered(self) -> dict[str, "Tool"]:
        return {name: self.tools[name].tools[name] for name in self.task.offered(self.tools)}

    async def observations(self, tool: str) -> list["Observation"]:
        return await self.tools[tool].observations(tool)

    async def effects(self, tool: str) -> set[Effect]:
        """What it was seen to do. If it never wrote, what its name and parameters promise."""
        if seen := {effect for each in await self.observations(tool) for effect, _ in each.changes}:
            return seen
        laboratory, verb = self.tools[tool], verb_of(tool)
        given = {snake(name) for name in laboratory.tools[tool].schema.get("properties") or ()}
        tables = laboratory.tables if verb != "read" else {}
        keyed = [name for name, table in tables.items() if verb != "create" and table.key and set(table.key) <= given]
        named = [name for name in tables if is_about(tool, name)] + keyed
        promised = set[Effect]()
        for name in named or [name for name in tables if set(stems(name)) & set(stems(tool))]:
            columns = (given - set(tables[name].key)) & tables[name].types.keys() if "update" in tool else set()
            parts = {"create": [INSERT], "delete": [DELETE]}.get(verb or "") or columns or tables[name].types
            promised |= {Effect(name, part) for part in parts}
        return promised

    async def helpers(self, item: Item, among: Sequence[str] | None = None) -> list[str]:
        """The tools, by default of those offered, that could bring a check about."""
        names = [name for name in (self.offered if among is None else among) if self.tools[name] is item.laboratory]
        return [name for name in names if verb_of(name) != "read" and await self.effects(name) & item.helpful_effects]

    async def needed_tools(self) -> set[str]:
        """Those without which some check can't be met."""
        choices = [await self.helpers(item) for item in self.items if item.wants_change]
        for item in self.items:
            for demand in item.demands if item.wants_change else ():
                is_plain = (
                    demand.is_required and demand.operator == "=" and not demand.function and item.table_of(demand)
                )
                if is_plain and not set(map(str, demand.values)) & set(map(str, item.stored(demand))):
                    makers = {Effect(item.table_of(demand), part) for part in (INSERT, demand.column)}
                    choices.append([name for name in await self.helpers(item) if await self.effects(name) & makers])
        named = (item.check.settings.get("selected_tools") or () for item in self.items)
        return {names[0] for names in choices if len(names) == 1} | {name for names in named for name in names}

    @cached_property
    def told(self) -> str:
        """The prompt and the policy, flattened."""
        return _flat(self.task.user_prompt) + _flat(self.task.system_prompt)

    @cached_property
    def told_stems(self) -> set[str]:
        return set(map(stem, set(self.told.split())))

    @cached_property
    def seeds(self) -> list[str]:
        seeds = []
        for server in self.task.servers:
            with suppress(TaskError):
                seeds.append(read_seed(self.task, server))
        return seeds

    @cached_property
    def discoverable(self) -> list[str]:
        """What an agent could look up or read in its tools, flattened."""
        replies = " ".join(call.reply.text for run in self.runs for call in run.calls if verb_of(call.tool) == "read")
        definitions = [table.definition for lab in self.laboratories.values() for table in lab.tables.values()]
        documentation = [tool.documentation for tool in self.offered.values()]
        context = json.dumps([server.context for server in self.task.servers])
        return [*map(_flat, self.seeds), f" {flattened(' '.join([replies, context, *definitions, *documentation]))} "]

    def outcomes(self, item: Item) -> Iterator[dict[str, Any]]:
        """What the recorded runs say of this very check."""
        for run in self.runs:
            outcome = run.outcomes.get(item.label, {})
            if outcome.get("query") == item.check.query:
                yield outcome

    async def failed_after(self, calls: Sequence[ToolCall]) -> list[str]:
        """The labels of the checks that fail after a replay. Those that need a judge are left aside."""
        from benchvet.gyms.server.connection import open_gym

        async with open_gym(self.task, self.options) as gym:
            verdicts = await grade(self.task, gym, await replay(calls, gym), "unjudged", None)
        return [label for label, verdict in verdicts.items() if not verdict.passed and not verdict.error]
