"""The variables that a user gives to agents and verifiers."""

import os
import re
from typing import Annotated

from pydantic import AfterValidator

from benchvet.errors import UsageError

_SECRET_NAME = re.compile(r"(?i)(?:KEY|TOKEN|SECRET|PASSWORD)$")


def _no_secrets(variables: tuple[str, ...]) -> tuple[str, ...]:
    for name, _, value in (variable.partition("=") for variable in variables):
        if not name.isidentifier():
            raise ValueError("each must be NAME=VALUE or NAME")
        if value and _SECRET_NAME.search(name):
            raise ValueError(f"the value of {name} would be stored; export it, and give only its name")
    return variables


Variables = Annotated[tuple[str, ...], AfterValidator(_no_secrets)]
"""Each is `NAME=VALUE`, or `NAME` for the host's value, which is then kept out of stored files."""


def of_the_host(variables: Variables) -> list[str]:
    return [variable for variable in variables if "=" not in variable]


def values_of(variables: Variables, flag: str) -> dict[str, str]:
    if unset := [name for name in of_the_host(variables) if name not in os.environ]:
        raise UsageError(f"{flag} {unset[0]}: the variable is not set")
    return {
        name: value if equals else os.environ[name] for name, equals, value in (v.partition("=") for v in variables)
    }
