"""What `benchvet spec` shows: a task's instruction as an audit reads it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchvet.audit.spec import cues
from benchvet.audit.spec.corrections import corrections_of
from benchvet.audit.spec.names import ANY_FILE, file_name, word, words_near
from benchvet.audit.spec.reading import Spec
from benchvet.audit.spec.requirements import Requirement
from benchvet.audit.spec.tolerances import decimals_in, is_unclear, tolerances_in
from benchvet.errors import TaskError, UsageError
from benchvet.records import Record
from benchvet.tasks.loading import load_task
from benchvet.tasks.model import Refusal

_NAME = re.compile(rf"`[^`\s]+`|{ANY_FILE.pattern}")
_MEANINGS = {
    "many answers may be right": cues.OPEN,
    "exact bytes": cues.EXACT_BYTES,
    "a prohibition": cues.PROHIBITION,
}


class UnderstoodRequirement(Record):
    quote: str
    names: tuple[str, ...]
    is_a_demand: bool
    meanings: list[str]


class Understood(Record):
    task: str
    requirements: list[UnderstoodRequirement]
    examples: list[str]
    commands: list[str]
    prohibitions: list[str]
    corrections: dict[str, Any]
    """The author's, which overrule the rest."""


def understand(path: Path) -> Understood:
    try:
        if isinstance(task := load_task(path), Refusal):
            raise TaskError(task.reason)
        spec = Spec.read(task.instruction, {}, corrections_of(task))
    except TaskError as error:
        raise UsageError(f"{path}: {error}") from None
    prose = [each for each in spec.requirements if not each.is_example]
    forbidding = [each.quote for each in prose if each.is_a_demand and cues.PROHIBITION.is_in(each.wording)]
    written = task.config.metadata.get("benchvet", {})
    return Understood(
        task=task.name,
        requirements=[
            UnderstoodRequirement(
                quote=each.quote, names=each.names, is_a_demand=each.is_a_demand, meanings=list(_meanings(each))
            )
            for each in prose
        ],
        examples=[each.quote for each in spec.requirements if each.is_example],
        commands=[code for each in prose for code in re.findall(r"`([^`]+)`", each.quote) if _is_a_command(code)],
        prohibitions=[*forbidding, *spec.corrections.prohibitions],
        corrections={name: value for name, value in written.items() if name != "waive"},
    )


def _is_a_command(code: str) -> bool:
    return bool(re.fullmatch(r"[\w./-]+(?: +[\w./<$\"'-]\S*)+", code))


def _meanings(requirement: Requirement) -> Iterator[str]:
    wording = requirement.wording
    for name in requirement.names:
        pattern = file_name(name) if ANY_FILE.fullmatch(name) else word(name)
        near = words_near(pattern, _NAME, requirement.quote, 50)
        if any(map(cues.OPTIONAL.is_in, near)) or cues.PLAINLY_OPTIONAL.is_in(requirement.introduction):
            yield f"{name} is optional"
        elif any(map(cues.FREE.is_in, near)):
            yield f"{name} is free"
    yield from (f"tolerance {tolerance}" for tolerance in dict.fromkeys(tolerances_in(wording)))
    yield from (f"{number} decimals" for number in decimals_in(wording))
    if is_unclear(wording):
        yield "may allow some error; not understood"
    if cues.ANY_ORDER.is_in(wording):
        yield "any order"
    elif cues.SORTING.is_in(wording):
        yield "an order"
    yield from (name for name, cue in _MEANINGS.items() if cue.is_in(wording, is_a_demand=requirement.is_a_demand))
