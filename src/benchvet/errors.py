"""The errors that cross package boundaries."""

from pydantic import ValidationError


class UsageError(Exception):
    """The call or its input is wrong, and the message says how."""


class TaskError(Exception):
    """One task can't be loaded or run as written. The other tasks go on."""


def describe_invalid(error: ValidationError) -> str:
    return "; ".join(
        f"{'.'.join(map(str, problem['loc']))}: {problem['msg'].removeprefix('Value error, ')}".lstrip(": ")
        for problem in error.errors()
    )
