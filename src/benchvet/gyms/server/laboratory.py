"""Try a server's tools on scratch copies of a seed, and see what each call really does."""

import asyncio
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass, field

from benchvet.gyms.format.model import GymTask, Server
from benchvet.gyms.format.words import is_id, verb_of
from benchvet.gyms.options import GymOptions
from benchvet.gyms.server.arguments import Drawing, examples_of, parameters, whole_examples
from benchvet.gyms.server.connection import Database, Json, Tool, scratch_database
from benchvet.gyms.server.replies import Reply
from benchvet.gyms.server.state import Effect, Row, Rows, Table, differences, read_rows, read_tables
from benchvet.once import Once

_DRAWS, _MOST_VARIATIONS = 8, 8


@dataclass(frozen=True)
class Observation:
    arguments: Json
    reply: Reply
    changes: list[tuple[Effect, Row]]
    documented: str | None = None
    """The parameter that was given its documented value, or `""` for a whole example."""

    @property
    def worked(self) -> bool:
        return self.reply.is_success or (bool(self.changes) and not self.reply.is_error)


@dataclass
class Laboratory:
    """Tasks with the same server, seed and headers share one."""

    task: GymTask
    server: Server
    options: GymOptions
    tables: dict[str, Table]
    rows: Rows
    tools: dict[str, Tool]
    _once: Once = field(default_factory=Once)
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    @classmethod
    async def open(cls, task: GymTask, server: Server, options: GymOptions) -> "Laboratory":
        async with scratch_database(task, server, options) as database:
            tables, tools = await read_tables(database), await database.tools()
            return cls(task, server, options, tables, await read_rows(database, tables), {t.name: t for t in tools})

    def observations(self, tool: str) -> Awaitable[list[Observation]]:
        return self._once(tool, lambda: self._explore(self.tools[tool]))

    async def on_the_seed(self, tool: str, arguments: Json, documented: str | None = None) -> Observation:
        """One call on a fresh database: the only kind that proves anything."""
        async with self._turn, scratch_database(self.task, self.server, self.options) as database:
            return (await self._observe(database, await read_rows(database, self.tables), tool, arguments, documented))[
                0
            ]

    async def _observe(
        self, database: Database, before: Rows, tool: str, arguments: Json, documented: str | None = None
    ) -> tuple[Observation, Rows]:
        reply = await database.call(tool, arguments)
        after = await read_rows(database, self.tables)
        return Observation(arguments, reply, list(differences(before, after, self.tables)), documented), after

    async def _explore(self, tool: Tool) -> list[Observation]:
        seen: list[Observation] = []
        async with self._turn, scratch_database(self.task, self.server, self.options) as database:
            rows = await read_rows(database, self.tables)

            async def attempt(arguments: Json, documented: str | None = None) -> None:
                nonlocal rows
                if all(arguments != earlier.arguments for earlier in seen):
                    observation, rows = await self._observe(database, rows, tool.name, arguments, documented)
                    seen.append(observation)

            examples = list(whole_examples(tool))
            for example in examples:
                await attempt(example, "")
            for number in range(_DRAWS):
                drawing = Drawing(tool, self.tables, self.rows, number)
                for optional in (True, False):
                    await attempt(drawing.arguments(optional=optional))
                for example in examples[:1]:
                    drawn = drawing.arguments(optional=True)
                    await attempt(example | {name: drawn[name] for name in example if is_id(name)})
                    await attempt(drawn | example)
                if _is_understood(tool, seen):
                    break
            if base := next((each.arguments for each in seen if each.worked), None):
                for name, value in _documented_values(tool)[:_MOST_VARIATIONS]:
                    await attempt(base | {name: value}, name)
        return seen


def _is_understood(tool: Tool, seen: Sequence[Observation]) -> bool:
    worked = [each for each in seen if each.worked]
    if verb_of(tool.name) == "read":
        return bool(worked)
    return sum(bool(each.changes) for each in worked) >= 2 and is_fully_tried(tool, seen)


def is_fully_tried(tool: Tool, seen: Sequence[Observation]) -> bool:
    """Whether every parameter has been in a call that worked."""
    worked = [each.arguments for each in seen if each.worked]
    return bool(worked) and {name for arguments in worked for name in arguments} >= parameters(tool).keys()


def _documented_values(tool: Tool) -> list[tuple[str, object]]:
    examples = [(name, value) for name, schema in parameters(tool).items() for value in examples_of(schema)[:2]]
    return examples + [(name, value) for name, schema in parameters(tool).items() for value in schema.get("enum") or ()]
