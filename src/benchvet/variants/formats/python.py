"""Python: emptied functions and small mutants."""

import ast
import warnings
from collections.abc import Iterator
from contextlib import suppress

from benchvet.variants.formats.common import commented
from benchvet.variants.model import Equivalent, Harm, Wrong

Function = ast.FunctionDef | ast.AsyncFunctionDef
_OPPOSITES: dict[type, type] = {ast.Lt: ast.GtE, ast.Gt: ast.LtE, ast.Eq: ast.NotEq, ast.In: ast.NotIn}
_OPPOSITES |= {new: old for old, new in _OPPOSITES.items()}
_OPPOSITES |= {ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Add, ast.Div: ast.Mult}


def parse(data: bytes | str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(data)


def definitions(data: bytes) -> list[str]:
    return [node.name for node in ast.walk(parse(data)) if isinstance(node, Function | ast.ClassDef)]


def equivalents(data: bytes) -> Iterator[Equivalent]:
    yield commented(data)


def _functions(module: ast.Module) -> dict[str, Function]:
    return {node.name: node for node in ast.walk(module) if isinstance(node, Function)}


def _spliced(data: bytes, first: ast.stmt | ast.expr, last: ast.stmt | ast.expr, text: str) -> bytes:
    lines = data.splitlines(keepends=True)
    start = sum(map(len, lines[: first.lineno - 1])) + first.col_offset
    end = sum(map(len, lines[: (last.end_lineno or 1) - 1])) + (last.end_col_offset or 0)
    return data[:start] + text.encode() + data[end:]


def wrong_code(data: bytes, original: bytes) -> Iterator[Wrong]:
    before: dict[str, Function] = {}
    with suppress(SyntaxError, ValueError):
        before = _functions(parse(original))
    for name, function in _functions(parse(data)).items():
        if name in before and ast.dump(before[name]) == ast.dump(function):
            continue
        for stub in _stubs(function):
            content = _spliced(data, function.body[0], function.body[-1], stub)
            yield Wrong(Harm.STUB, f"{name}() reduced to `{stub}`", content.__bytes__, (name,))
        if old := before.get(name):
            content = _spliced(data, function, function, ast.get_source_segment(original.decode(), old) or "")
            yield Wrong(Harm.UNDONE, f"{name}() left as it was", content.__bytes__, (name,))
        for node in ast.walk(function):
            if isinstance(node, ast.expr) and (mutant := _mutant(node)):
                description = f"`{ast.unparse(node)[:50]}` changed to `{mutant[:50]}` in {name}()"
                yield Wrong(Harm.MUTANT, description, _spliced(data, node, node, f"({mutant})").__bytes__, (name,))


def _stubs(function: Function) -> list[str]:
    """None where the function does no more than a stub would."""
    body = function.body[ast.get_docstring(function) is not None :]
    if len(body) <= 1 and not any(
        isinstance(n, ast.Call | ast.Attribute | ast.BinOp | ast.Compare | ast.Subscript | ast.comprehension)
        for s in body
        for n in ast.walk(s)
    ):
        return []
    if not any(isinstance(node, ast.Return) and node.value for node in ast.walk(function)):
        return ["pass"]
    arguments = [argument.arg for argument in function.args.args if argument.arg not in ("self", "cls")]
    return [f"return {value}" for value in ("None", "True", "0", "[]", "''", "{}", *arguments[:1])]


def _mutant(node: ast.expr) -> str | None:
    if isinstance(node, ast.Compare) and type(node.ops[0]) in _OPPOSITES:
        return ast.unparse(ast.Compare(node.left, [_OPPOSITES[type(node.ops[0])](), *node.ops[1:]], node.comparators))
    if isinstance(node, ast.BinOp) and type(node.op) in _OPPOSITES:
        return ast.unparse(ast.BinOp(node.left, _OPPOSITES[type(node.op)](), node.right))
    return None
