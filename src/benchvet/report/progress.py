"""Progress on standard error."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from benchvet.audit.results import TaskAudit
from benchvet.jobs.scheduler import OnProgress, Progress
from benchvet.report.text import spelt_out
from benchvet.runs.trial_result import TrialResult

_MOST_UNITS_SHOWN = 8


class _Pace:
    def __init__(self) -> None:
        self._started = time.monotonic()
        self._done_at_first: int | None = None
        self._expected_end: float | None = None

    def standing(self, progress: Progress) -> str:
        now = time.monotonic()
        if self._done_at_first is None:
            self._done_at_first = progress.done
        if progress.result:
            each = (now - self._started) / max(1, progress.done - self._done_at_first)
            self._expected_end = now + each * (progress.total - progress.done)
        count = f"{progress.done} of {progress.total}"
        if self._expected_end is None or self._expected_end <= now:
            return count
        return f"{count}, about {timedelta(seconds=round(self._expected_end - now))} left"


@contextmanager
def live_progress(quiet: bool) -> Iterator[OnProgress | None]:
    if quiet:
        yield None
    elif sys.stderr.isatty():
        yield from _in_a_terminal(_Pace())
    else:
        yield _in_a_log(_Pace())


def _in_a_log(pace: _Pace) -> OnProgress:
    def show(progress: Progress) -> None:
        standing = pace.standing(progress)
        lines = list(map(spelt_out, progress.forecasts))
        if isinstance(task := progress.result, TaskAudit):
            lines.append(f"{task.verdict:<10} {spelt_out(task.name)} ({standing})")
        # A log that can't be written is no reason to stop the audit.
        with suppress(OSError):
            for line in lines:
                print(line, file=sys.stderr, flush=True)

    return show


def _in_a_terminal(pace: _Pace) -> Iterator[OnProgress]:
    from rich.console import Console, Group
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    from benchvet.report.audit_terminal import verdict_line
    from benchvet.report.other_terminal import trial_line

    spinner = Spinner("dots", "starting")
    with Live(spinner, console=Console(stderr=True), transient=True) as display:

        def show(progress: Progress) -> None:
            spinner.update(text=pace.standing(progress))
            units = [f"  {unit}  {progress.activities.get(unit, '')}" for unit in progress.running[:_MOST_UNITS_SHOWN]]
            display.update(Group(spinner, *(Text(line, "dim", no_wrap=True) for line in units)))
            for forecast in progress.forecasts:
                display.console.print(Text(spelt_out(forecast), "dim"))
            if isinstance(progress.result, TaskAudit):
                display.console.print(verdict_line(progress.result))
            elif isinstance(progress.result, TrialResult):
                display.console.print(trial_line(progress.result))

        yield show
