"""What a check's SQL asks for."""

import logging
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

logging.getLogger("sqlglot").setLevel(logging.ERROR)

_MAX_CHARACTERS = 100_000
_OPERATORS: dict[Any, str] = {
    exp.EQ: "=",
    exp.Like: "like",
    exp.Glob: "glob",
    exp.GT: ">",
    exp.GTE: ">",
    exp.LT: "<",
    exp.LTE: "<",
}
_NUMERIC = (
    *(exp.Count, exp.Sum, exp.Avg, exp.Length, exp.Round, exp.Predicate, exp.Connector, exp.Not, exp.Boolean),
    *(exp.Add, exp.Sub, exp.Mul, exp.Div),
)
_WRITES = re.compile(
    r"(?i);|^\W*(?:attach|detach|vacuum|pragma|drop|alter|create)\b"
    r"|\b(?:(?:insert|replace)\s+(?:or \w+ )?into|delete\s+from|update\s+\S*\s*set)\b"
)
_CLOCK = re.compile(r"(?i)'now'|\bcurrent_(?:date|time|timestamp)\b|\b(?:date|datetime|julianday|unixepoch|now)\(\s*\)")
_QUOTED_OR_COMMENT = re.compile(r"'[^']*'|\"[^\"]*\"|`[^`]*`|\[[^]]*]|--[^\n]*|/\*.*?\*/", re.DOTALL)


@dataclass(frozen=True)
class Condition:
    table: str
    """Empty where the query leaves it open."""
    column: str
    operator: str
    values: tuple[Any, ...]
    """Any one of them will do."""
    function: str = ""
    """What is applied to the column first, such as `lower`."""
    source: str = ""
    """Tells apart two uses of one table."""
    is_required: bool = True


@dataclass(frozen=True)
class Query:
    error: str | None = None
    tables: frozenset[str] = frozenset()
    columns: frozenset[str] = frozenset()
    conditions: tuple[Condition, ...] = ()
    width: int | None = None
    is_count: bool = False
    is_numeric: bool = False
    is_simple: bool = False
    """One table, and no subquery."""
    selected: tuple[str, str] | None = None
    """The table and column, if that is all that it returns."""
    clock_columns: tuple[str, ...] = ()
    """Those that it compares with the clock."""
    tree: Any = None


def is_read_only(sql: str) -> bool:
    """By its words, since even SQL that we can't parse must go to the server for its verdict."""
    bare = _QUOTED_OR_COMMENT.sub(" ", sql).strip().rstrip("; \n\t")
    return not _WRITES.search(bare)


@lru_cache(maxsize=4096)
def analyse(sql: str) -> Query:
    try:
        if len(sql) > _MAX_CHARACTERS:
            return Query(error=f"it is over {_MAX_CHARACTERS:,} characters")
        return _analysed(sqlglot.parse_one(sql, read="sqlite"), sql)
    except (SqlglotError, RecursionError) as error:
        return Query(error=re.sub(r"\x1b\[\d+m", "", " ".join(str(error).split()))[:200] or "it is nested too deeply")


def _analysed(tree: Any, sql: str) -> Query:
    nodes = list(tree.walk())
    aliases = {node.alias_or_name.lower(): node.name.lower() for node in nodes if isinstance(node, exp.Table)}
    facts = Query(
        tables=frozenset(aliases.values()),
        columns=frozenset(node.name.lower() for node in nodes if isinstance(node, exp.Column)),
        clock_columns=tuple(_clock_columns(nodes)) if _CLOCK.search(sql) else (),
        tree=tree,
    )
    if not isinstance(tree, exp.Select) or not tree.expressions:
        return facts
    first, is_one = tree.expressions[0].unalias(), len(tree.expressions) == 1
    is_scalar = is_one and not tree.args.get("group")
    is_plain = isinstance(first, exp.Count | exp.Column)
    inner = [select for node in tree.expressions for select in node.find_all(exp.Select)]
    conditions = [replace(c, is_required=c.is_required and is_plain) for c in _of_select(tree, aliases)]
    conditions += [replace(c, is_required=False) for s in inner if not _is_negated(s) for c in _of_select(s, aliases)]
    return replace(
        facts,
        conditions=tuple(conditions),
        width=None if tree.is_star else len(tree.expressions),
        is_count=is_scalar and isinstance(first, exp.Count),
        is_numeric=is_scalar and _is_numeric(first),
        is_simple=sum(isinstance(node, exp.Table | exp.Select) for node in nodes) == 2,
        selected=(_table_of(first, aliases), first.name.lower())
        if is_one and isinstance(first, exp.Column) and not first.is_star
        else None,
    )


def _is_numeric(node: Any) -> bool:
    node = node.unnest().unalias()
    if isinstance(node, exp.Select):
        return len(node.expressions) == 1 and _is_numeric(node.expressions[0])
    if isinstance(node, exp.Case):
        return all(
            map(
                _is_numeric,
                [*(case.args["true"] for case in node.args["ifs"]), *filter(None, [node.args.get("default")])],
            )
        )
    if isinstance(node, exp.Coalesce):
        return all(map(_is_numeric, [node.this, *node.expressions]))
    return isinstance(node, _NUMERIC) or bool(node.is_number)


def _is_negated(select: Any) -> bool:
    comparison = select.find_ancestor(exp.EQ, exp.Not)
    return isinstance(comparison, exp.Not) or (comparison is not None and _literal(comparison.expression) == 0)


def _clock_columns(nodes: list[Any]) -> Iterator[str]:
    for node in nodes:
        if (
            (type(node) in _OPERATORS or type(node) is exp.Between)
            and not node.find(exp.Select)
            and _CLOCK.search(node.sql("sqlite"))
        ):
            yield from (column.name.lower() for column in node.find_all(exp.Column))


def _table_of(column: Any, aliases: Mapping[str, str]) -> str:
    if column.table:
        return aliases.get(column.table.lower(), "")
    select = column.parent_select
    source = select and not select.args.get("joins") and select.args.get("from_")
    return str(source.this.name.lower()) if source and isinstance(source.this, exp.Table) else ""


def _of_select(select: Any, aliases: Mapping[str, str]) -> Iterator[Condition]:
    where = select.args.get("where")
    joins = [join.args.get("on") for join in select.args.get("joins") or () if not join.side]
    for part in filter(None, [where and where.this, *joins]):
        yield from _required(part, aliases)


def _operands(node: Any) -> list[Any]:
    return list(node.flatten())


def _required(node: Any, aliases: Mapping[str, str]) -> Iterator[Condition]:
    """The comparisons with literals that every matching row must meet."""
    node = node.unnest()
    if isinstance(node, exp.And):
        for part in _operands(node):
            yield from _required(part, aliases)
    elif isinstance(node, exp.Or):
        branches = [list(_required(part, aliases)) for part in _operands(node)]
        if all(len(branch) == 1 for branch in branches):
            first, *others = (branch[0] for branch in branches)
            if all(replace(other, values=first.values) == first for other in others):
                yield replace(first, values=tuple(value for (one,) in branches for value in one.values))
    elif node.args.get("negate"):
        return
    elif isinstance(node, exp.Exists):
        yield from _of_select(node.this.unnest(), aliases)
    elif type(node) in _OPERATORS or type(node) is exp.In:
        yield from _of_comparison(node, aliases)


def _of_comparison(node: Any, aliases: Mapping[str, str]) -> Iterator[Condition]:
    others = node.expressions or [node.args.get("query") or node.args.get("expression")]
    if isinstance(inner := others[0] and others[0].unnest(), exp.Select):
        is_lookup = isinstance(node.this, exp.Column) and isinstance(inner.expressions[0].unalias(), exp.Column)
        yield from _of_select(inner, aliases) if is_lookup else ()
    elif condition := _comparison(node, others, aliases):
        yield condition


def _comparison(node: Any, others: list[Any], aliases: Mapping[str, str]) -> Condition | None:
    evidence, function = node.this, ""
    if isinstance(evidence, exp.Func) and not evidence.find(exp.Select):
        is_direct = isinstance(evidence, exp.Lower | exp.Upper) and isinstance(evidence.this, exp.Column | exp.Trim)
        function = evidence.key if is_direct else "other"
        evidence = evidence.find(exp.Column)
    values = tuple(map(_literal, others))
    if not isinstance(evidence, exp.Column) or None in values:
        return None
    if any(isinstance(other, exp.Lower | exp.Upper) for other in others):
        function = "other"
    operator, source = _OPERATORS.get(type(node), "="), f"{id(evidence.parent_select)}.{evidence.table.lower()}"
    return Condition(_table_of(evidence, aliases), evidence.name.lower(), operator, values, function, source)


def _literal(node: Any) -> Any:
    node = node.this if isinstance(node, exp.Lower | exp.Upper) else node
    if isinstance(node, exp.Literal):
        return node.this if node.is_string else float(node.this) if re.search("[.eE]", node.this) else int(node.this)
    return None


def allowed_values(definition: str) -> dict[str, set[Any]]:
    """By column, what the CHECK (column IN (...)) constraints of a CREATE TABLE allow."""
    allowed = {}
    for node in tree.find_all(exp.In) if (tree := analyse(definition).tree) else ():
        is_whole = isinstance(node.parent, exp.Check | exp.CheckColumnConstraint)
        if is_whole and isinstance(node.this, exp.Column):
            allowed[node.this.name.lower()] = set(map(_literal, node.expressions))
    return allowed
