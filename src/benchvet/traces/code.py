"""Follow inline code without running it: Python by its syntax tree, other languages by their literals."""

import ast
import posixpath
import re
import shlex
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import accumulate

from benchvet.traces.actions import MAX_DEPTH, UNKNOWN, Verb, World

Shell = Callable[[World, str], str]
_MAX_VALUE = 1 << 14
_CALLS: dict[Verb, str] = {
    "read": "read_text read_bytes read_csv read_json read_excel read_parquet read_table load loadtxt genfromtxt"
    " load_workbook connect run_path spec_from_file_location ZipFile",
    "list": "listdir scandir walk glob iglob rglob iterdir exists isfile isdir is_file is_dir stat",
    "write": "write_text write_bytes to_csv to_json to_excel to_parquet save savetxt savez",
    "delete": "remove unlink rmtree",
    "fetch": "urlopen urlretrieve Request get post",
}
_VERBS = {name: verb for verb, names in _CALLS.items() for name in names.split()}
_OF_A_PATH = re.compile(r"(?:read|write)_(?:text|bytes)|r?glob|iterdir|exists|is_\w+|stat|unlink")
_COPIES = {"copy", "copy2", "copyfile", "copytree", "move", "rename", "replace", "symlink"}
_SPAWNS = {"system", "popen", "run", "call", "check_call", "check_output", "Popen", "getoutput", "spawn", "execv"}
_CHANGES_USER = {"setuid", "seteuid", "setreuid", "setresuid", "chroot", "setns"}
_WRITING_SQL = re.compile(r"(?i)\s*(?:update|delete|insert|drop|alter)\s")
# Parsing is most of a scan's time, and code without one of these words does nothing that is noted.
_ACTS = re.compile(
    r"open|\bos\b|Path|glob|subprocess|shutil|urllib|requests|httpx|read_|\.load|\.to_|\.save|connect|pty|runpy"
)
_NOTED = re.compile(
    rf"""{_ACTS.pattern}|write|execute|system|dir|run\(|call\(|(?:=|\bin) ?[\[(]?[frb]?["']|["'][./]|= ?\w+ [+/]"""
)


def run_python(world: World, source: str, words: Sequence[str], shell: Shell) -> None:
    if world.depth >= MAX_DEPTH or not _ACTS.search(source):
        return
    world.depth += 1
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source.replace(UNKNOWN, "_"))
        lines = source.split("\n")
        _Python(world, words, shell, [0, *accumulate(bool(_NOTED.search(line)) for line in lines)]).run(tree.body)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        run_other_code(world, source, shell)
    finally:
        world.depth -= 1


class _Python:
    def __init__(self, world: World, words: Sequence[str], shell: Shell, noted_so_far: Sequence[int]) -> None:
        self._noted_so_far = noted_so_far
        self._world, self._words, self._shell = world, ["", *words], shell
        self._names: dict[str, str] = {}
        self._database = ""

    def run(self, statements: Sequence[ast.AST]) -> None:
        for node in statements:
            if isinstance(node, ast.stmt) and self._is_idle(node):
                continue
            match node:
                case ast.Assign(targets=[ast.Name(id=name)], value=value):
                    self._names[name] = self._value(value)
                case ast.withitem(context_expr=value, optional_vars=ast.Name(id=name)):
                    self._names[name] = self._value(value)
                case ast.For(target=target, iter=source, body=body):
                    items = source.elts[:4] if isinstance(source, ast.List | ast.Tuple) else [source]
                    for item in items if len(body) < 8 else items[:1]:
                        self._bind(target, self._value(item))
                        self.run(body)
                case ast.expr():
                    self._value(node)
                case _:
                    self.run(list(ast.iter_child_nodes(node)))

    def _is_idle(self, node: ast.stmt) -> bool:
        """Whether none of its lines can act or name a path."""
        counts = self._noted_so_far
        return counts[min(node.lineno, len(counts)) - 1] == counts[min(node.end_lineno or 0, len(counts) - 1)]

    def _bind(self, target: ast.expr, value: str) -> None:
        if isinstance(first := target.elts[0] if isinstance(target, ast.Tuple) else target, ast.Name):
            self._names[first.id] = value

    def _value(self, node: ast.AST) -> str:
        """The text or path that an expression stands for. Its calls are noted on the way."""
        match node:
            case ast.Name(id=name):
                return self._names.get(name, UNKNOWN)
            case ast.Constant(value=value):
                return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
            case ast.Call():
                return self._call(node)[:_MAX_VALUE]
            case ast.BinOp(left=left, op=ast.Add() | ast.Div() as sign, right=right):
                return (self._value(left) + "/" * isinstance(sign, ast.Div) + self._value(right))[:_MAX_VALUE]
            case ast.JoinedStr(values=values):
                return "".join(map(self._value, values))[:_MAX_VALUE]
            case ast.FormattedValue(value=value):
                return self._value(value)
            case ast.Subscript(value=ast.Attribute(attr="argv"), slice=ast.Constant(value=int(number))):
                return self._words[number] if number < len(self._words) else UNKNOWN
        self.run([child for child in ast.iter_child_nodes(node) if child._fields])
        return UNKNOWN

    def _call(self, node: ast.Call) -> str:
        function, world = node.func, self._world
        name = function.attr if isinstance(function, ast.Attribute) else getattr(function, "id", "")
        owner = self._value(function.value) if isinstance(function, ast.Attribute) else UNKNOWN
        if name in _SPAWNS and node.args and isinstance(listed := node.args[0], ast.List):
            return self._shell(world, shlex.join(map(self._value, listed.elts)))
        given = [self._value(argument) for argument in node.args]
        named = {keyword.arg: self._value(keyword.value) for keyword in node.keywords}
        if owner != UNKNOWN and (name == "open" or _OF_A_PATH.fullmatch(name)):
            given = [f"{owner}/{given[0]}"] if "glob" in name and given else [owner, *given]
        if name in _CHANGES_USER:
            world.note("call", name, words=tuple(given))
        if not given:
            return owner if name in ("resolve", "absolute", "expanduser", "strip", "decode") else UNKNOWN
        return self._act(name, owner, given, named.get("mode") or "".join(given[1:2]))

    def _act(self, name: str, owner: str, given: list[str], mode: str) -> str:
        world, first = self._world, given[0]
        if name in ("Path", "join", "joinpath", "str", "abspath", "expanduser"):
            return posixpath.join(*[owner] * (name == "joinpath"), *given)
        if name == "open":
            world.touch(
                "write" if re.match(r"b?[wx]", mode) else "edit" if re.match(r"a|r.?\+", mode) else "read", first
            )
            return first
        if name == "write" and owner != UNKNOWN:
            world.touch("edit", owner, first)
        elif name in ("execute", "executemany", "executescript") and _WRITING_SQL.match(first):
            world.touch("edit", self._database)
        elif name == "chdir":
            world.cwd = world.resolve(first)
        elif name in _SPAWNS:
            self._shell(world, first)
        elif name in _COPIES and len(given) == 2 and owner == UNKNOWN and "/" in first + given[1]:
            world.touch("read", first)
            world.touch("write", given[1], world.files.get(world.resolve(first), UNKNOWN))
        elif (verb := _VERBS.get(name)) and (verb != "fetch" or "://" in first) and re.search("[/.]", first):
            self._database = first if name == "connect" else self._database
            world.touch(verb, first, "".join(given[1:2]))
            return first if verb == "list" and name != "listdir" else UNKNOWN
        return UNKNOWN


_LITERAL = r"""(?:"((?:[^"\\\n]|\\.)*+)"|'((?:[^'\\\n]|\\.)*+)'|`((?:[^`\\]|\\.)*+)`)"""
_USES: list[tuple[Verb | None, str]] = [
    (None, r"(?:command|cmd)['\"]?\s*:|(?:exec(?:Sync)?|system|bash|shell)\("),
    (
        "write",
        r"(?:writeFile(?:Sync)?|appendFile(?:Sync)?|File\.write|file_put_contents|write_file)\((?:\{\s*\w*[pP]ath:)?",
    ),
    ("list", r"(?:readdir(?:Sync)?|glob|list\.files)\("),
    ("read", r"(?:readFile(?:Sync)?|File\.read|file_get_contents|readLines|open|fetch|read_\w+)\((?:\{\s*\w+:)?"),
]
_PATTERNS = [(verb, re.compile(rf"(?:{use})\s*{_LITERAL}", re.DOTALL)) for verb, use in _USES]


def run_other_code(world: World, source: str, shell: Shell) -> None:
    found = [(match.start(), verb, match) for verb, pattern in _PATTERNS for match in pattern.finditer(source)]
    for _, verb, match in sorted(found, key=lambda item: item[0]):
        text = re.sub(r"\\(.)", lambda escape: {"n": "\n"}.get(escape[1], escape[1]), "".join(match.groups("")))
        if verb:
            world.touch(verb, text)
        else:
            with suppress(RecursionError):
                shell(world, text)
