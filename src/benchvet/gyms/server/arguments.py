"""Arguments for trying a tool: its documented examples, and values drawn from the seed."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from benchvet.gyms.format.words import is_about, is_id, snake, stems, verb_of
from benchvet.gyms.server.connection import Json, Tool
from benchvet.gyms.server.state import Row, Rows, Table

_EXAMPLE = re.compile(r"(?i)\b(?:examples?|e\.g\.|for instance|such as)[^{\n]{0,40}\s*(?=\{)")
_INLINE_EXAMPLE = re.compile(
    r"(?i)(?:\be\.g\.|\bexample|\bfor instance|\bsuch as)[,:]?\s+"
    r"""(?:["'`]([^"'`]+)["'`]|([^\s,;()]*[^\s,;().])(?=[,;)]|\.?$|\.\s|\s+or\b))"""
)
_MAX_DEPTH = 4


def parameters(tool: Tool) -> dict[str, Json]:
    found = tool.schema.get("properties")
    return {name: _resolved(schema, tool.schema) for name, schema in found.items()} if isinstance(found, dict) else {}


def _resolved(schema: Any, root: Json) -> Json:
    if not isinstance(schema, dict):
        return {}
    for key in ("anyOf", "oneOf", "allOf"):
        options = [
            option for option in schema.get(key) or () if isinstance(option, dict) and option.get("type") != "null"
        ]
        schema = {**options[0], **schema} if options else schema
    target = (root.get("$defs") or root.get("definitions") or {}).get(str(schema.get("$ref")).rpartition("/")[2])
    return {**target, **schema} if isinstance(target, dict) else dict(schema)


def _listed_examples(schema: Json) -> list[Any]:
    examples = schema.get("examples")
    return [*(examples if isinstance(examples, list) else ()), *([schema["example"]] if "example" in schema else ())]


def whole_examples(tool: Tool) -> Iterator[Json]:
    examples = _listed_examples(tool.schema)
    for found in _EXAMPLE.finditer(tool.description):
        with suppress(ValueError):
            examples.append(json.JSONDecoder().raw_decode(tool.description, found.end())[0])
    for example in examples:
        given = example.get("arguments", example) if isinstance(example, dict) else None
        if (
            isinstance(given, dict)
            and set(tool.schema.get("required") or ()) <= given.keys() <= parameters(tool).keys()
        ):
            yield given


def examples_of(schema: Json) -> list[Any]:
    """For one parameter."""
    inline = ["".join(groups) for groups in _INLINE_EXAMPLE.findall(str(schema.get("description") or ""))]
    if schema.get("type") in ("integer", "number"):
        return [
            *_listed_examples(schema),
            *(json.loads(text) for text in inline if re.fullmatch(r"[1-9]\d*(\.\d+)?", text)),
        ]
    return [*_listed_examples(schema), *(inline if schema.get("type", "string") == "string" else ())]


@dataclass(frozen=True)
class Drawing:
    """The `number`th try at a tool's arguments. Each try points at other rows and gives other values."""

    tool: Tool
    tables: Mapping[str, Table]
    rows: Rows
    number: int

    def arguments(self, *, optional: bool) -> Json:
        wanted = [
            name for name in parameters(self.tool) if optional or name in (self.tool.schema.get("required") or ())
        ]
        return {name: self._value(name, parameters(self.tool)[name], 0) for name in wanted}

    def _row(self, table: str) -> Row:
        rows = self.rows[table]
        # From both ends, since a seed's later rows are often the ones that are still open.
        return rows[(self.number // 2 if self.number % 2 == 0 else -1 - self.number // 2) % len(rows)] if rows else {}

    def source(self, parameter: str) -> tuple[str, str] | None:
        """The table and column that a parameter most likely stands for."""
        name, words, found = snake(parameter), stems(parameter), []
        for table, about in self.tables.items():
            is_own, is_named = is_about(self.tool.name, table), is_about(parameter, table)
            for column in about.types:
                is_same = column == name or stems(column) == words
                if (
                    is_same
                    or (is_named and stems(column) == words[-1:])
                    or (is_named and len(words) == 1 and column in about.key)
                ):
                    # One row of the tool's own table gives ids that belong together.
                    is_together = is_own and is_same and verb_of(self.tool.name) != "create"
                    rank = (is_together, is_named and column in about.key, is_own, is_same, column in about.key)
                    found.append((bool(self.rows[table]), rank, -len(table), table, column))
        return max(found)[3:] if found else None

    def _value(self, name: str, schema: Json, depth: int) -> Any:
        kind = next(
            (
                kind
                for kind in (schema.get("type") if isinstance(schema.get("type"), list) else [schema.get("type")]) or ()
                if kind != "null"
            ),
            None,
        )
        if choices := schema.get("enum"):
            return choices[(self.number + 1) % len(choices)]
        if kind in ("object", "array") and depth >= _MAX_DEPTH:
            return {} if kind == "object" else []
        if kind == "object":
            parts = schema.get("properties") or {}
            wanted = schema.get("required") or list(parts)[:1]
            inner = {key: _resolved(parts.get(key), self.tool.schema) for key in wanted}
            return {
                key: self._value(f"{name}_{key}" if key == "dateTime" else key, part, depth + 1)
                for key, part in inner.items()
            }
        if kind == "array":
            return [self._value(name.removesuffix("s"), _resolved(schema.get("items"), self.tool.schema), depth + 1)]
        if kind == "boolean":
            return self.number % 2 == 0
        source = self.source(name)
        stored = self._row(source[0]).get(source[1]) if source else None
        is_own = source and is_about(self.tool.name, source[0])
        is_new_key = (
            is_own and verb_of(self.tool.name) == "create" and source and source[1] in self.tables[source[0]].key
        )
        refers = (
            is_id(name)
            or verb_of(self.tool.name) in ("read", "delete")
            or (source and source[1] in self.tables[source[0]].key)
        )
        refers = refers or (not is_own and source and is_about(name, source[0]))
        refers = refers or (name == next(iter(parameters(self.tool))) and verb_of(self.tool.name) != "create")
        if stored is not None and refers and not is_new_key:
            return str(stored) if kind == "string" else stored
        return self._fresh(snake(name), schema, kind, stored)

    def _fresh(self, name: str, schema: Json, kind: str | None, stored: Any) -> Any:
        """A value that the row does not have yet, so that writing it shows."""
        if kind in ("integer", "number"):
            value = stored + 1 if isinstance(stored, int | float) and self.number % 2 else self.number + 2
            return min(max(value, schema.get("minimum", value)), schema.get("maximum", value))
        if (examples := examples_of(schema)) and self.number % 3 != 2:
            return examples[self.number % len(examples)]
        hints = f"{name} {schema.get('format', '')} {schema.get('description', '')}".lower()
        day = f"2031-03-{10 + self.number + 9 * bool(re.search('end|until|due|out|^to', name)):02}"
        if re.search(r"date.?time|timestamp|rfc ?3339|hh:mm", hints) or re.fullmatch(
            r"\d{4}-\d\d-\d\d[T ]\d.*", str(stored)
        ):
            return f"{day}T10:00:00" + "Z" * bool(re.search("3339|date-time|date_time", hints))
        if re.search(r"\bdate\b|_date|yyyy", hints) or re.fullmatch(r"\d{4}-\d\d-\d\d", str(stored)):
            return day
        if "mail" in name or "url" in name:
            return f"probe{self.number}@example.com" if "mail" in name else f"https://example.com/{self.number}"
        return (
            stored
            if stored is not None and self.number % 2
            else f"Probe {name} {self.number}"[: schema.get("maxLength")]
        )
