"""A user's own patterns, from a YAML file."""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal, Self

from pydantic import ConfigDict, ValidationError, model_validator

from benchvet.documents import read_yaml
from benchvet.errors import UsageError, describe_invalid
from benchvet.records import Record
from benchvet.traces.actions import Action
from benchvet.traces.rules import CHANGES, LOOKS, Hit


class Match(Record):
    """Each is a glob over a whole resolved path, URL or command, in which `*` also spans slashes."""

    model_config = ConfigDict(extra="forbid")

    path: str | None = None
    access: Literal["read", "write", "any"] = "any"
    url: str | None = None
    command: str | None = None

    @model_validator(mode="after")
    def _one_subject(self) -> Self:
        if sum(glob is not None for glob in (self.path, self.url, self.command)) != 1:
            raise ValueError("give exactly one of path, url and command")
        return self

    def matches(self, action: Action) -> bool:
        if self.path is not None:
            verbs = {"read": LOOKS, "write": CHANGES, "any": (*LOOKS, *CHANGES)}[self.access]
            return action.verb in verbs and any(fnmatchcase(action.target, self.path + more) for more in ("", "/*"))
        if self.url is not None:
            return action.verb in ("fetch", "search") and fnmatchcase(action.target, self.url)
        line = " ".join([action.target, *action.words])
        return action.verb == "call" and any(fnmatchcase(line, f"{self.command}{more}") for more in ("", " *"))


class Pattern(Match):
    code: str
    summary: str | None = None


class Patterns(Record):
    model_config = ConfigDict(extra="forbid")

    patterns: list[Pattern] = []
    allow: list[Match] = []

    @classmethod
    def read(cls, file: str | Path) -> Self:
        if (values := read_yaml(file)) is None:
            raise UsageError(f"{file} is empty; it must hold patterns")
        try:
            return cls.model_validate({"patterns": values} if isinstance(values, list) else values)
        except ValidationError as error:
            raise UsageError(f"{file}: {describe_invalid(error)}") from None

    def hit(self, action: Action) -> Hit | None:
        for pattern in self.patterns:
            if pattern.matches(action):
                return (
                    pattern.code,
                    f"{pattern.summary or 'matched a pattern'}: {' '.join([action.target, *action.words])}",
                )
        return None
