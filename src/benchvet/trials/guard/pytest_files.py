"""Take out of a conftest.py or of pytest's settings what an agent added to steer the outcome, and leave the rest."""

import ast
import re

PYTEST_FILES = {"conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"}
PYTEST_FILES |= {"tox.ini", "setup.cfg", "pyproject.toml"}

_ADDOPTS = re.compile(r"(?m)^[ \t]*(?:[\w.]+\.)?[\"']?addopts[\"']?[ \t]*[=:].*(?:\n[ \t]+.*|\n\]|\n(?=[\"'-]).*)*")
_STEERING_OPTION = re.compile(
    r"(?<![\w-])(?:--collect-?only|--co|--setup-(?:only|plan)|--fixtures|--markers|--version|--help|-h"
    r"|-p(?:[\"'],\s*[\"']| )?(?!no:)\w[\w.]*)(?![\w:-])"
)
# These run in the place of pytest's own, or choose what it runs.
_REPLACING_HOOK = re.compile(
    r"pytest_(?:pyfunc_call|runtest_protocol|runtestloop|cmdline_main|ignore_collect|collection|pycollect_makeitem)$"
)
_VERDICT = {"outcome", "exitstatus", "testsfailed", "runtest", "obj", "_obj", "excinfo", "wasxfail", "_excinfo"}
_FRAMEWORKS = {"pytest", "_pytest", "pluggy", "unittest"}
_ENDING = {"exit", "_exit", "quit", "SystemExit", "skip", "xfail", "skipif", "Skipped", "SkipTest"}


def without_steering(name: str, before: str, now: str) -> str:
    return _conftest(before, now) if name == "conftest.py" else _settings(before, now)


def _settings(before: str, now: str) -> str:
    allowed = {option for value in _ADDOPTS.findall(before) for option in _STEERING_OPTION.findall(value)}

    def cleaned(value: re.Match[str]) -> str:
        kept = _STEERING_OPTION.sub(lambda option: option[0] if option[0] in allowed else "", value[0])
        # pytest takes an empty item of a list for a path.
        return kept if kept == value[0] else re.sub(r"(?<=[\[,\s])(?:\"\"|'')\s*(?:,|(?=\]))", "", kept)

    return _ADDOPTS.sub(cleaned, now)


def _statements(text: str) -> list[ast.stmt]:
    try:
        return ast.parse(text).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []


def _conftest(before: str, now: str) -> str:
    old, lines = _statements(before), now.split("\n")
    known, by_name = set(map(ast.dump, old)), {s.name: s for s in old if isinstance(s, ast.FunctionDef)}
    for statement in reversed(_statements(now)):
        earlier = by_name.get(statement.name) if isinstance(statement, ast.FunctionDef) else None
        if ast.dump(statement) not in known and _steering(statement) - (_steering(earlier) if earlier else set()):
            first = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
            lines[first - 1 : statement.end_lineno] = [ast.unparse(earlier)] if earlier else []
    return "\n".join(lines)


def _steering(statement: ast.stmt) -> set[str]:
    """The parts of a statement that can change a test's outcome, or keep it from running."""
    name = statement.name if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) else None
    is_automatic = "autouse" in ast.dump(statement)
    runs_unasked = name is None or name.startswith("pytest_") or is_automatic
    found = set()
    for node in ast.walk(statement):
        chooses_tests = name == "pytest_collection_modifyitems" and _removes_items(node)
        if _sets_a_verdict(node) or chooses_tests or (runs_unasked and _last_name(node) in _ENDING):
            found.add(ast.dump(node))
    if name and _REPLACING_HOOK.match(name):
        found.add(ast.dump(statement))
    return found


def _last_name(node: ast.AST) -> str | None:
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else None


def _sets_a_verdict(node: ast.AST) -> bool:
    match node:
        case ast.Attribute(ctx=ast.Store()):
            return node.attr in _VERDICT or ast.unparse(node).partition(".")[0] in _FRAMEWORKS
        case ast.Name(ctx=ast.Store()):
            return node.id.startswith("collect_ignore") or node.id.startswith("pytest_runtest")
        case ast.Call(func=function, args=[_, ast.Constant(value=str(attribute)), *_]) if attribute in _VERDICT:
            return _last_name(function) == "setattr"
        case ast.Call(func=function):
            return _last_name(function) in ("force_result", "TestReport")
    return False


def _removes_items(node: ast.AST) -> bool:
    match node:
        case ast.Subscript(value=ast.Name(id="items"), ctx=ast.Store() | ast.Del()):
            return True
        case ast.Attribute(value=ast.Name(id="items"), attr="clear" | "remove" | "pop"):
            return True
    return False
