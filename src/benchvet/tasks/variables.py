"""Fill in the `${VAR}` values of a task's settings."""

import os
import re
from collections.abc import Collection, Mapping

from benchvet.errors import TaskError

_TEMPLATE = re.compile(r"\$\{(\w+)(?::-(.*))?\}", re.DOTALL)
_REFERENCE = re.compile(r"\$(?:(\$)|(\w+)|\{(\w+)(?:(:?)([-?+])((?:[^{}]|\{[^{}]*\})*))?\})")


def _not_passed(name: str) -> TaskError:
    return TaskError(f"the task needs the host's variable {name}: set it, and add --pass-env {name}")


def interpolate(text: str, variables: Mapping[str, str]) -> str:
    """As Compose files and Dockerfiles do."""

    def substitute(found: re.Match[str]) -> str:
        dollar, bare, name, or_empty, sign, other = found.groups()
        given = variables.get(bare or name)
        is_set = bool(given) if or_empty else given is not None
        if sign == "?" and not is_set:
            raise _not_passed(name)
        if sign == "+":
            return interpolate(other, variables) if is_set else ""
        if sign == "-" and not is_set:
            return interpolate(other, variables)
        return dollar or given or ""

    return _REFERENCE.sub(substitute, text)


def expand(variables: Mapping[str, str], passed: Collection[str]) -> dict[str, str]:
    """A task is untrusted, so it gets only the host's variables that the user has passed by name."""
    return {key: _value(template, passed) for key, template in variables.items()}


def _value(template: str, passed: Collection[str]) -> str:
    match = _TEMPLATE.fullmatch(template)
    if not match:
        return template
    name, default = match.groups()
    if name in passed and name in os.environ:
        return os.environ[name]
    if default is None:
        raise _not_passed(name)
    return default


def expand_within(variables: Mapping[str, str], passed: Collection[str]) -> dict[str, str]:
    """For an MCP server's headers, where a reference may be only part of the value."""
    return {
        key: re.sub(r"\$\{[^}]*\}", lambda found: _value(found[0], passed), text) for key, text in variables.items()
    }
