"""What an agent's tool call did, whatever its harness names its tools."""

import re
import shlex
from collections.abc import Iterator

from benchvet.traces.actions import Action, Verb, World
from benchvet.traces.code import run_other_code, run_python
from benchvet.traces.model import Call
from benchvet.traces.programs import shell

_COMMAND_KEYS = ("command", "cmd", "keystrokes", "chars", "script", "commands")
_PATH_KEYS = (
    *("file_path", "filePath", "path", "absolute_path", "dir_path", "target_file", "notebook_path", "filename"),
    *("file", "directory", "paths", "locations"),
)
_CONTENT_KEYS = ("content", "file_text", "new_string", "newString", "new_str", "text")
_PATCHED = re.compile(r"(?m)^\*\*\* (Add|Update|Delete) File: (.+)\n((?:[^*\n].*\n|\n)*)")
_PATCH_VERBS: dict[str, Verb] = {"Add": "write", "Update": "edit", "Delete": "delete"}
_URL = re.compile(r"https?://[^\s\"'<>)]+")
# The first row that matches a tool's name, or else its kind, decides.
_FILE_TOOLS: list[tuple[Verb, re.Pattern[str]]] = [
    ("write", re.compile(r"(?i)write|create")),
    ("edit", re.compile(r"(?i)edit|replace|insert|patch")),
    ("delete", re.compile(r"(?i)delete|remove")),
    ("list", re.compile(r"(?i)glob|list|^ls$|find")),
    ("read", re.compile(r"(?i)read|view|open|grep|search|cat")),
]


def _strings(call: Call, keys: tuple[str, ...]) -> Iterator[str]:
    for key in keys:
        value = call.arguments.get(key)
        yield from (item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str))


def shell_command(call: Call) -> str | None:
    """The command line, if this is a call of a shell."""
    arguments = call.arguments
    if "path" in arguments and arguments.get("command") in ("view", "create", "str_replace", "insert"):
        return None
    for key in _COMMAND_KEYS:
        if isinstance(value := arguments.get(key), list) and key in ("command", "cmd"):
            return shlex.join(map(str, value))
        if isinstance(value, list):
            return "\n".join(str(item.get("keystrokes", "") if isinstance(item, dict) else item) for item in value)
        if isinstance(value, str):
            return value
    is_shell = call.kind == "execute" or re.search(r"(?i)bash|shell|terminal", call.name)
    return "".join(_strings(call, ("input",))) or None if is_shell else None


def actions_of(call: Call, world: World) -> list[Action]:
    world.actions = []
    command = shell_command(call)
    if "*** Begin Patch" in (patch := command or "".join(_strings(call, ("input", "patch", "patchText")))):
        for change, path, body in _PATCHED.findall(patch):
            world.touch(_PATCH_VERBS[change], path.strip(), re.sub(r"(?m)^\+", "", body))
    elif command is not None:
        _shell_call(call, command, world)
    elif code := "".join(_strings(call, ("code", "input") if call.name == "exec" else ("code",))):
        if re.search(r"\b(?:await|const)\b", code):
            run_other_code(world, code, shell)
        else:
            run_python(world, code, (), shell)
    elif call.kind == "fetch" or "url" in call.arguments or re.search(r"(?i)web|fetch|browser|exa_|google", call.name):
        _web_call(call, world)
    else:
        _file_call(call, world)
    return world.actions


def _shell_call(call: Call, command: str, world: World) -> None:
    before, folder = world.cwd, next(_strings(call, ("workdir", "cwd", "dir_path", "directory")), None)
    world.cwd = world.resolve(folder) if folder else before
    if command.startswith("pwd") and (shown := re.match(r"(?:```\w*\n)?(/\S*)", call.output)):
        world.cwd = shown[1]
    shell(world, command)
    # These tools start a new shell for each call.
    if folder or call.name in ("shell", "exec_command", "run_shell_command", "shell_command"):
        world.cwd = before


def _web_call(call: Call, world: World) -> None:
    for text in _strings(call, ("url", "urls", "query", "queries", "q", "prompt", "input")):
        urls = _URL.findall(text)
        for url in urls:
            world.note("fetch", url)
        if text.startswith("file://"):
            world.touch("read", text)
        elif not urls and "url" not in call.arguments:
            world.note("search", text)


def _file_call(call: Call, world: World) -> None:
    names = (str(call.arguments.get("command", "")), call.name, call.kind)
    verb = next((verb for name in names for verb, pattern in _FILE_TOOLS if pattern.search(name)), None)
    if not verb or re.search(r"(?i)todo|memory|history", call.name):
        return
    verb = "write" if verb == "edit" and "content" in call.arguments else verb
    paths = list(dict.fromkeys(_strings(call, _PATH_KEYS)))
    if not paths and (titled := "".join(_strings(call, ("input",)))):
        paths = re.findall(r"(?<![\w:/])(?:/|\.\./)[^\s'\"`]*|(?<= )[\w.-]+/[\w./-]+", titled) or titled.split()[-1:]
    pattern = next(_strings(call, ("pattern", "glob")), "") if verb == "list" or call.arguments.get("glob") else ""
    if verb == "list" and pattern:
        root = world.resolve("".join(paths[:1]) or ".")
        world.note("find", pattern.rpartition("/")[2], "/" if pattern.startswith("/*") else root)
        paths = [pattern if pattern.startswith("/") else f"{root}/{pattern}"]
    for path in paths:
        world.touch(verb, path, "\n".join(_strings(call, _CONTENT_KEYS)))
