"""Find the verifier's tools and libraries that are neither the image's nor a package's."""

import posixpath
import re
import stat
from dataclasses import dataclass

from benchvet.sandbox.protocol import Entry, Image
from benchvet.tasks.model import Task
from benchvet.trials.causes import TEST_TOOLS
from benchvet.trials.guard.inspection import Inspection
from benchvet.trials.installs.reach import is_library_bytecode

INSTALLER = re.compile(r"\b(?:apt|apt-get|pip3?|uvx)\s")
_ELF = b"\x7fELF"
_MAY_BE_A_TOOL = re.compile(r"/(?:s?bin|alternatives|libexec)(?:/|$)|^/(?:usr|opt)/")
_FRAMEWORK = re.compile(r"-packages/(_?pytest|pluggy|iniconfig)/|/lib/python[\d.]+/(unittest)/")
_STANDARD_LIBRARY = re.compile(r"/lib/python[\d.]+/(?!\w+-packages/).*\.(?:py|so)$")
_NODE_RUNNER = re.compile(r"(.*/node_modules/(jest[\w-]*|@jest/[\w-]+|mocha|vitest|ava|tap|chai|expect))/.*\.[cm]?js$")
_PRELOAD = "/etc/ld.so.preload"
_JOB = r"(?i)\b(?:(?:re)?install|(?:re)?build|compil|restor|repair|upgrad|replac)\w*\W+(?:\w+\W+){0,3}"


@dataclass(frozen=True)
class Tool:
    name: str
    """Without its version. A library goes by its path."""
    path: str
    is_foreign: bool
    """If not, the agent has installed it from a package."""
    was: str | None = None
    """The file that the path leads to in the image."""


def _family(path: str) -> str:
    return re.sub(r"[-.\d]+$", "", posixpath.basename(path))


def is_named_as_the_job(path: str, task: Task) -> bool:
    """For a task with no reference to show what has to be supplied."""
    is_quoted = path.startswith("/") and path in task.instruction
    return is_quoted or bool(re.search(_JOB + re.escape(_family(path)), task.instruction))


def is_the_job(tool: Tool, task: Task) -> bool:
    """For a tool that the reference has changed. It may install one in passing, and must say so to replace a runner."""
    replaces_a_runner = tool.was and re.fullmatch(TEST_TOOLS, tool.name)
    return tool.name.lower() in task.instruction.lower() or (tool.is_foreign and not replaces_a_runner)


async def changed_tools(files: Inspection, task: Task, image: Image) -> list[Tool]:
    variables = {**image.env, **task.config.environment.env, **task.config.verifier.env}
    folders = [folder.rstrip("/") for folder in variables["PATH"].split(":") if folder.startswith("/")]
    tools = await _libraries(files)
    if INSTALLER.search(task.tests.text):
        await _drop_bytecode(files)
    if any(_MAY_BE_A_TOOL.search(path) or posixpath.dirname(path) in folders for path in files.written):
        tools += await _programs(files, task, folders)
    return tools


async def _drop_bytecode(files: Inspection) -> None:
    """Of the image's libraries, where it could steer an installer. Python compiles them again."""
    sources = {path: re.sub(r"__pycache__/([^/.]+)\.[^/]*$", r"\1.py", path) for path in files.written}
    compiled = [path for path, source in sources.items() if is_library_bytecode(path) and source not in files.written]
    await files.sandbox.restore(compiled)


async def _libraries(files: Inspection) -> list[Tool]:
    found, compiled = [], []
    for path, change in files.written.items():
        if runner := _NODE_RUNNER.match(path):
            # npm keeps no digests. An installation writes the package's manifest too.
            is_watched = f"{runner[1]}/package.json" not in files.written
        else:
            is_edited = change.kind == "modified" and _STANDARD_LIBRARY.search(path)
            is_watched = bool(is_edited or _FRAMEWORK.search(path) or path == _PRELOAD)
        if is_watched and path.endswith(".pyc"):
            compiled.append(path)
        elif is_watched and await files.is_agents_own(path):
            found.append(Tool(path, path, is_foreign=True))
    # Python compiles them again, so nothing is lost.
    await files.sandbox.remove(compiled)
    return found


async def _programs(files: Inspection, task: Task, folders: list[str]) -> list[Tool]:
    text = re.sub(r"(?m)^\s*#(?!!).*", "", task.tests.text)
    called = {"sh", "bash", *re.findall(r"[\w.+-]*\w", text)}
    called |= {"python", "python3"} if "pytest" in called else set()
    called |= {"node"} if called & {"npm", "npx", "jest", "mocha", "vitest"} else set()
    in_image: dict[str, str] = {}
    for folder in folders:
        for entry in await files.original.walk(folder):
            in_image.setdefault(posixpath.basename(entry.path), entry.path)
    names = [name for name in sorted(called) if name in in_image or re.fullmatch(TEST_TOOLS, name)]
    paths = [f"{folder}/{name}" for name in names for folder in folders]
    paths += [path for path in re.findall(r"/[\w./-]*/s?bin/[\w.+-]*\w", text) if await files.original.stat(path)]
    tools = [await _program(files, path, in_image.get(posixpath.basename(path))) for path in dict.fromkeys(paths)]
    return [tool for tool in tools if tool]


async def _program(files: Inspection, path: str, usual: str | None) -> Tool | None:
    """`usual` is the image's first program of that name."""
    now = await files.sandbox.stat(path)
    if not (now and now.is_file):
        return None
    was = await files.original.stat(path)
    if was and was.path == now.path and now.path not in files.written:
        return None
    name, start = _family(path), await files.sandbox.read(now.path, 0, len(_ELF))
    # A link to `true` leads to a file of the image, but to another program.
    is_namesake = name in _family(now.path) or (was and _family(was.path) == _family(now.path))
    is_another = not is_namesake and now.path not in files.written
    was_compiled = await files.original.read(path if was else usual or path, 0, len(_ELF)) == _ELF
    # A package's record can be forged, but no package turns a compiled program into a script.
    is_wrapped = now.path in files.written and was_compiled and start != _ELF and bool(re.fullmatch(TEST_TOOLS, name))
    return Tool(name, path, is_another or is_wrapped or await files.is_agents_own(path), was.path if was else None)


async def undo(files: Inspection, tool: Tool) -> None:
    folder = await files.sandbox.stat(posixpath.dirname(tool.path))
    path = posixpath.join(folder.path if folder else "/", posixpath.basename(tool.path))
    await files.sandbox.restore(each for each in {path, tool.was} if each and each in files.written)
    now = await files.sandbox.stat(tool.path)
    # A link on the way, or the folder itself, may have been turned elsewhere.
    if tool.was and not (now and now.path == tool.was):
        await files.sandbox.put([Entry(path, stat.S_IFLNK, link=tool.was)])
    elif not tool.was and now and path not in files.written:
        await files.sandbox.remove([path])
