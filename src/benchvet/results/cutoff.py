"""Compare the tasks that were published before a model's training cutoff with those published after."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path

from benchvet.documents import read_text
from benchvet.errors import UsageError
from benchvet.options.run import Timeouts
from benchvet.records import Record
from benchvet.results.rates import Rate, unpaired_difference
from benchvet.results.summary import pass_rate
from benchvet.runs.trial_result import TrialResult
from benchvet.tasks.history import first_commits

_HINT = "A gap is only a hint of contamination: older and newer tasks may also differ in difficulty and kind."
_MAX_FILE_BYTES = 64 << 20


class Gap(Record):
    before: Rate | None
    after: Rate | None
    undated: Rate | None
    difference: Rate | None
    """After less before."""


class Cutoff(Record):
    day: date
    """A task of this very day counts as before."""
    dates: dict[str, date]
    undated: list[str]
    gaps: dict[str, Gap]
    caveat: str = _HINT


def parse_date(text: str, origin: str) -> date:
    if match := re.match(r"\s*(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)", text):
        with suppress(ValueError):
            return date(*map(int, match.groups()))
    hint = "; with the day or month first it is ambiguous" if re.match(r"\s*\d\d?[-/.]\d", text) else ""
    raise UsageError(f"{origin}: {text!r} is no date of the form YYYY-MM-DD{hint}")


def read_dates(file: str | Path) -> dict[str, date]:
    """Rows of a task and its date, with or without a heading."""
    text = read_text(file, _MAX_FILE_BYTES)
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    try:
        rows = [[cell.strip() for cell in row] for row in csv.reader(io.StringIO(text), delimiter=delimiter)]
    except csv.Error as error:
        raise UsageError(f"{file} is not valid CSV: {error}") from None
    numbered = [(number, row) for number, row in enumerate(rows, 1) if any(row) and not row[0].startswith("sep=")]
    name_at, date_at, dates = 0, 1, dict[str, date]()
    if numbered and not any(re.match(r"\d+[-/.]\d", cell) for cell in numbered[0][1]):
        heading = [cell.lower() for cell in numbered.pop(0)[1]]
        date_at = next((n for n, cell in enumerate(heading) if re.search("date|publish|creat", cell)), 1)
        names = (n for n, cell in enumerate(heading) if n != date_at and re.search("task|name", cell))
        name_at = next(names, int(date_at == 0))
    for number, row in numbered:
        if len(row) <= max(name_at, date_at) or not row[name_at]:
            raise UsageError(f"{file}, line {number}: each row needs a task and a date")
        if row[date_at]:
            day = parse_date(row[date_at], f"{file}, line {number}")
            if dates.setdefault(row[name_at], day) != day:
                raise UsageError(f"{file}, line {number}: {row[name_at]} has two dates")
    return dates


def compare_around(trials: Sequence[TrialResult], day: date, file: str | Path | None, timeouts: Timeouts) -> Cutoff:
    given = read_dates(file) if file else {}
    if file and trials and not any(trial.task in given for trial in trials):
        raise UsageError(
            f"{file} dates none of the tasks; it must name them by their folders, such as {trials[0].task}"
        )
    dates = _dates(trials, given)
    sides: dict[str, dict[str, list[TrialResult]]] = defaultdict(lambda: defaultdict(list))
    for trial in trials:
        side = "undated" if trial.task not in dates else "before" if dates[trial.task] <= day else "after"
        sides[trial.label][side].append(trial)
    gaps = {}
    for label, own in sides.items():
        before, after, undated = (pass_rate(own[side], timeouts) for side in ("before", "after", "undated"))
        difference = unpaired_difference(before, after) if before and after else None
        gaps[label] = Gap(before=before, after=after, undated=undated, difference=difference)
    return Cutoff(day=day, dates=dates, undated=sorted({trial.task for trial in trials} - dates.keys()), gaps=gaps)


def _dates(trials: Iterable[TrialResult], given: dict[str, date]) -> dict[str, date]:
    dates, paths = {}, {}
    for trial in trials:
        if trial.task in given:
            dates[trial.task] = given[trial.task]
        elif trial.published:
            dates[trial.task] = parse_date(trial.published, f"the metadata of {trial.task}")
        else:
            paths[Path(trial.task_path)] = trial.task
    return {paths[path]: day for path, day in first_commits(paths).items()} | dates
