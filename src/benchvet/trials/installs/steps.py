"""Find the steps of a test script that install tools, and that do the same whatever was submitted."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from tree_sitter import Node

from benchvet import syntax
from benchvet.syntax import Edit

FAILED_MARK = "/logs/install-failed"
_INSTALLS = re.compile(r"(?:apt(?:-get)? (?:-\S+ )*(?:update|install|clean)|(?:python[\d.]* -m )?pip3? install)(?: |$)")
_DOWNLOADS_UV = re.compile(r"curl (?:-\w+ )*https://astral\.sh/uv/(?:[\d.]+/)?install\.sh \| (?:ba)?sh$")
# A path, an address or a variable could lead to the submission.
_NAMES_A_PACKAGE = re.compile(r"(?!-[erct]$|\.)[\w.,=<>!~+:\[\]-]+(?<!\.txt)(?<!\.whl)(?<!\.deb)(?<!\.gz)$")
_HARMLESS = re.compile(
    r"(?:echo|printf|true|:|exit|set|mkdir|cd|tail|command -v|which)(?: |$)"
    r"|(?:source|\.) (?:\$HOME|~|/root)/\.local/bin/env$|rm -rf (?:/var/lib/apt/lists/\*|/logs/\S*)$"
)
_UNFORESEEABLE = ("command_substitution", "process_substitution", "heredoc_redirect", "function_definition")
_UNFORESEEABLE_FLOW = ("while_statement", "for_statement", "case_statement", "subshell")
_UV_OPTIONS = ("-p", "--python", "-w", "--with", "--from")


@dataclass(frozen=True)
class Steps:
    opening: str
    """The script's first statements, which hold the installs and nothing that could depend on a submission."""
    rehearsal: str
    """Runs just those, and fills uv's cache. A failure leaves `FAILED_MARK`."""
    test_runners: tuple[str, ...]
    """The commands that start pytest."""
    remainder: bytes
    """The whole script, for where the installs have been made."""


@lru_cache(64)
def steps_of(script: bytes) -> Steps | None:
    root = syntax.parse("bash", script)
    if root.has_error:
        return None
    opening: list[Node] = []
    for statement in root.named_children:
        if statement.type != "comment":
            if not _is_foreseeable(statement):
                break
            opening.append(statement)
    installs = [install for statement in opening for install in _installs(statement)]
    commands = list(syntax.nodes(root, "command"))
    tools = {command: tool for command in commands if (tool := _uv_tool(command))}
    if not installs and not tools:
        return None
    checked: list[Edit] = [(node.start_byte, node.end_byte, _checked(syntax.text(node)).encode()) for node in installs]
    start = syntax.edited(script[: opening[-1].end_byte] if opening else b"", checked).decode(errors="replace")
    skipped: list[Edit] = [(node.start_byte, node.end_byte, b"true") for node in installs]
    for command in tools:
        if name := command.child_by_field_name("name"):
            skipped.append((name.end_byte, name.end_byte, b" --offline"))
    own_runners = {
        " ".join(words[: words.index("pytest") + 1]) for words in map(syntax.words, commands) if _is_pytest(words)
    }
    return Steps(
        opening="\n".join([*(syntax.text(each) for each in opening if not _only_prints(each)), *tools.values()]),
        rehearsal="\n".join([start, *(_checked(f"{tool} --version") for tool in tools.values())]),
        test_runners=(*sorted(own_runners), *(tool for tool in tools.values() if tool.endswith(" pytest"))),
        remainder=syntax.edited(script, skipped),
    )


def installs_in(script: bytes) -> list[str]:
    """Its commands that install packages by name, wherever they stand."""
    return list(map(syntax.text, _installs(syntax.parse("bash", script))))


def _checked(command: str) -> str:
    return f"{{ {command} || {{ : >{FAILED_MARK}; false; }}; }}"


def _is_pytest(words: list[str]) -> bool:
    return bool(re.match(r"(?:python[\d.]* -m )?pytest(?: |$)", " ".join(words)))


def _only_prints(statement: Node) -> bool:
    return statement.type == "command" and syntax.words(statement)[0] == "echo"


def _installs(statement: Node) -> Iterator[Node]:
    for node in syntax.nodes(statement, "command", "pipeline"):
        if node.type == "pipeline":
            if _DOWNLOADS_UV.match(syntax.text(node)):
                yield node
        elif _INSTALLS.match(" ".join(words := syntax.words(node))) and all(map(_NAMES_A_PACKAGE.match, words)):
            yield node


def _is_foreseeable(statement: Node) -> bool:
    installs = list(_installs(statement))
    is_in_the_background = statement.next_sibling is not None and statement.next_sibling.type == "&"
    obstacles = (*_UNFORESEEABLE, *_UNFORESEEABLE_FLOW, *(["test_command"] if installs else []))
    if is_in_the_background or any(syntax.nodes(statement, *obstacles)):
        return False
    # A test of a file may be about the submission, and may set a variable that an installer reads.
    if any(re.search(r"\s-[a-mo-y]\s", syntax.text(test)) for test in syntax.nodes(statement, "test_command")):
        return False
    installing = {command for install in installs for command in syntax.nodes(install, "command")}
    others = (command for command in syntax.nodes(statement, "command") if command not in installing)
    return all(_HARMLESS.match(" ".join(syntax.words(command))) for command in others)


def _uv_tool(command: Node) -> str | None:
    """A call of uvx up to the tool's name, if it names only packages."""
    words, end = syntax.words(command), 1
    if words[0] != "uvx" or command.named_children[0].type != "command_name":
        return None
    while end < len(words) and words[end] in _UV_OPTIONS:
        end += 2
    if end >= len(words) or words[end].startswith("-") or not all(map(_NAMES_A_PACKAGE.match, words[: end + 1])):
        return None
    return shlex.join(words[: end + 1])
