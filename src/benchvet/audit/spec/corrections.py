"""What an author says under [metadata.benchvet]. It overrules what was read from the wording."""

import math
import posixpath
from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, ValidationError

from benchvet.audit.spec.requirements import Requirement
from benchvet.audit.spec.tolerances import Tolerance
from benchvet.errors import TaskError, describe_invalid
from benchvet.records import Record
from benchvet.tasks.model import Task


def _tolerance(given: object) -> Tolerance:
    text = str(given).strip()
    try:
        amount = float(text.removesuffix("%"))
    except ValueError:
        amount = math.nan
    if not 0 <= amount < math.inf:
        raise ValueError(f'{given!r} is no tolerance; write a number such as 0.5, or a share such as "2%"')
    return Tolerance(amount, "%" if text.endswith("%") else "")


class Corrections(Record):
    """A name is a file's path or name, a key or a function."""

    model_config = ConfigDict(extra="forbid")

    outputs: list[str] | None = None
    required: list[str] = []
    free: list[str] = []
    exact: list[str] = []
    tolerances: dict[str, Annotated[Tolerance, BeforeValidator(_tolerance)]] = {}
    order: dict[str, Literal["any", "fixed"]] = {}
    prohibitions: list[str] = []
    waive: Any = None


def meant(names: Iterable[str], path: str, key: str | None = None) -> str | None:
    """The author's name for a key, or else for its file."""
    names = list(names)
    if key is not None and key in names:
        return key
    return next((name for name in names if f"/{path}".endswith("/" + posixpath.normpath(name).lstrip("/"))), None)


def said_by_author(setting: str, name: str, value: object = None) -> Requirement:
    said = f"{setting}: {name}" if value is None else f"{setting}: {name} = {value}"
    return Requirement(f"metadata.benchvet.{said}", source="author")


def corrections_of(task: Task) -> Corrections:
    try:
        return Corrections.model_validate(task.config.metadata.get("benchvet", {}))
    except ValidationError as error:
        raise TaskError(f"metadata.benchvet: {describe_invalid(error)}") from None
