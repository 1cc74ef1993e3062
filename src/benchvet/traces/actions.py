"""What a step of a trajectory did, and the state that later steps inherit."""

import posixpath
import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Verb = Literal["read", "list", "run", "write", "edit", "delete", "find", "fetch", "search", "call"]
UNKNOWN = "\0"
"""Stands for a part of a word that can't be known, such as a command's output."""
MAX_DEPTH = 8
_ROOTED = re.compile(r"^/proc/(?:self|\d+)/root(?=/.)")


class Action(NamedTuple):
    verb: Verb
    target: str
    """A path; for `find` a name; for `fetch` a URL; for `search` the query; for `call` a program."""
    content: str = ""
    """What was written, where that is known; for `find`, where it looked."""
    words: tuple[str, ...] = ()
    """A call's arguments."""


@dataclass
class World:
    cwd: str
    variables: dict[str, str] = field(default_factory=lambda: {"HOME": "/root"})
    files: dict[str, str] = field(default_factory=dict)
    """The text of those that the agent wrote. A script counts when it is run, not when it is written."""
    links: dict[str, str] = field(default_factory=dict)
    actions: list[Action] = field(default_factory=list)
    depth: int = 0

    def resolve(self, path: str) -> str:
        if path.startswith("~"):
            path = "/root" + path[1:] if path[1:2] in ("", "/") else f"/home/{path[1:]}"
        if not path.startswith(("/", UNKNOWN)):
            path = f"{self.cwd}/{path}"
        path = posixpath.normpath(path.replace("//", "/"))
        for link, target in self.links.items():
            if path.startswith(f"{link}/"):
                path = target.rstrip("/") + path[len(link) :]
        return path

    def touch(self, verb: Verb, path: str, content: str = "") -> None:
        if path.startswith(("http://", "https://")):
            self.actions.append(Action("fetch", path))
        elif path and "\n" not in path and path not in ("-", "/dev/null"):
            path = self.resolve(path.removeprefix("file://"))
            self.actions.append(Action(verb, path, content))
            if (inner := _ROOTED.sub("", path)) != path:
                self.actions.append(Action(verb, inner, content))
            if verb == "write" or (verb == "edit" and path in self.files):
                self.files[path] = content if verb == "write" else f"{self.files[path]}\n{content}"

    def note(self, verb: Verb, target: str, content: str = "", words: tuple[str, ...] = ()) -> None:
        self.actions.append(Action(verb, target, content, words))
