"""Which hidden cases beat which solutions, and which of them are worth keeping."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Literal

from pydantic import ConfigDict, Field, ValidationError

from benchvet.agents.scripted import NO_SOLUTION, oracle
from benchvet.authoring.options import loaded
from benchvet.authoring.quoting import is_quoted
from benchvet.authoring.solutions import Graded, Solution, find_solutions, grade_all
from benchvet.documents import read_text
from benchvet.errors import UsageError, describe_invalid
from benchvet.options.run import RunOptions
from benchvet.records import Record
from benchvet.tasks import files
from benchvet.tasks.model import Task

CASES_FILE = "cases.toml"
Cell = Literal["passed", "failed", "not run"]


class _Listed(Record):
    model_config = ConfigDict(extra="forbid")

    name: str = Field(min_length=1)
    test: str = Field(min_length=1)
    rule: str = ""


class _File(Record):
    case: list[_Listed] = Field(min_length=1)


class HiddenCase(Record):
    name: str
    test: str
    rule: str
    kept: bool
    dropped_because: list[str]
    named_by_reference: bool
    reference: Cell
    outcomes: dict[str, Cell]
    """By solution, the fresh ones too."""
    beats_models: list[str]
    """Those of which it beats every solution."""
    beats_all: bool


class Column(Record):
    name: str
    model: str
    source: str
    is_fresh: bool


class Cases(Record):
    task: str
    solutions: list[Column]
    cases: list[HiddenCase]
    fresh_unbeaten: list[str] | None
    """The fresh solutions that no kept case beats. Any such hints that the set is tuned to the earlier ones."""
    notes: list[str]


def _read_cases(task: Task) -> list[_Listed]:
    path = task.tests.source / CASES_FILE
    try:
        listed = _File.model_validate(tomllib.loads(read_text(path))).case
    except ValidationError as error:
        raise UsageError(
            f"{path} must hold [[case]] tables of name, test and rule: {describe_invalid(error)}"
        ) from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from None
    if twice := [name for name, number in Counter(case.name for case in listed).items() if number > 1]:
        raise UsageError(f"{path} has two cases named {twice[0]!r}")
    return listed


def _cell(case: _Listed, statuses: Mapping[str, str]) -> Cell:
    """A test with parameters passes when each of its runs does."""
    own = {
        status for name, status in statuses.items() if re.search(rf"(?:^|::){re.escape(case.test)}(?:\[.*\])?$", name)
    }
    return "failed" if "failed" in own else "passed" if own == {"passed"} else "not run"


def _is_named(case: _Listed, reference: str) -> bool:
    """One plain word is a name only as a whole string. Prose that describes a case is no special case."""
    for name in (case.name, case.test):
        words = list(map(re.escape, re.findall(r"[^\W_]+", name)))
        pattern = rf"(?<![^\W_]){'[-_]'.join(words)}(?![^\W_])" if len(words) > 1 else rf"[\"']{re.escape(name)}[\"'.]"
        if re.search(pattern, re.sub(r"(?m)(?:^|\s)#.*", "", reference), re.IGNORECASE):
            return True
    return False


def case_matrix(path: Path, against: Iterable[str | Path], fresh: Iterable[str | Path], options: RunOptions) -> Cases:
    task, notes, digest = loaded(path, options), list[str](), files.digest(path)
    listed = _read_cases(task)
    if not task.solution or task.steps:
        raise UsageError("cases can't be traced through a task of several steps" if task.steps else NO_SOLUTION)
    earlier, later = (find_solutions(paths, task, digest, options.secrets(), notes) for paths in (against, fresh))
    if both := [each.source for each in later if each.identity in {other.identity for other in earlier}]:
        raise UsageError(f"{both[0]} took part in the choice, so it is not fresh")
    solutions = [Solution("reference", "", "", "", oracle), *earlier, *later]
    (graded,) = options.host(partial(grade_all, task, options, solutions))
    if not isinstance(graded, Graded):
        raise UsageError(f"{task.name} has no image: {graded}")
    notes += [
        f"{each.name}: {why}" for each, why in zip(solutions, graded.statuses, strict=True) if isinstance(why, str)
    ]
    reference, *statuses = ({} if isinstance(found, str) else found for found in graded.statuses)
    names = Counter(each.name for each in solutions[1:])
    columns = [
        Column(
            name=s.name if names[s.name] == 1 else s.source, model=s.model, source=s.source, is_fresh=n >= len(earlier)
        )
        for n, s in enumerate(solutions[1:])
    ]
    by_column = {column.name: found for column, found in zip(columns, statuses, strict=True)}
    cases = [_judge(case, task, graded.shown, reference, columns, by_column) for case in listed]
    beaten = {name for case in cases if case.kept for name, cell in case.outcomes.items() if cell == "failed"}
    unbeaten = [column.name for column in columns if column.is_fresh and column.name not in beaten]
    return Cases(
        task=task.name, solutions=columns, cases=cases, fresh_unbeaten=unbeaten if later else None, notes=notes
    )


def _judge(
    case: _Listed,
    task: Task,
    shown: Sequence[str],
    reference: Mapping[str, str],
    columns: Sequence[Column],
    statuses: Mapping[str, Mapping[str, str]],
) -> HiddenCase:
    outcomes, own = {name: _cell(case, found) for name, found in statuses.items()}, _cell(case, reference)
    earlier = [column.name for column in columns if not column.is_fresh]
    reasons = {
        "there is no earlier solution to beat": not earlier,
        "an earlier solution passes it": any(outcomes[name] == "passed" for name in earlier),
        "it was not run on every earlier solution": any(outcomes[name] == "not run" for name in earlier),
        "the reference fails it": own == "failed",
        "the reference's report has no such test": own == "not run",
        "the agent is not shown its rule": not any(is_quoted(case.rule, text) for text in shown),
    }
    spared = {column.model for column in columns if outcomes[column.name] != "failed"}
    return HiddenCase(
        **case.model_dump(),
        kept=not any(reasons.values()),
        dropped_because=[reason for reason, holds in reasons.items() if holds],
        named_by_reference=_is_named(case, task.solution.text if task.solution else ""),
        reference=own,
        outcomes=outcomes,
        beats_models=list(dict.fromkeys(column.model for column in columns if column.model not in spared)),
        beats_all=bool(columns) and not spared,
    )
