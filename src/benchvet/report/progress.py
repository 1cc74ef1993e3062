"""Live progress on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from benchvet.audit.results import TaskAudit
from benchvet.jobs.scheduler import OnProgress, Progress
from benchvet.runs.trial_result import TrialResult


@contextmanager
def live_progress(quiet: bool) -> Iterator[OnProgress | None]:
    """A bar and a line for each result in a terminal; nothing anywhere else."""
    if quiet or not sys.stderr.isatty():
        yield None
        return
    from rich import progress as bars
    from rich.console import Console

    from benchvet.report.audit_terminal import verdict_line
    from benchvet.report.other_terminal import trial_line

    columns = bars.SpinnerColumn(), bars.BarColumn(20), bars.MofNCompleteColumn(), bars.TimeElapsedColumn()
    running = bars.TextColumn("{task.description}", markup=False, style="dim")
    with bars.Progress(*columns, running, console=Console(stderr=True), transient=True) as display:
        bar = display.add_task("starting", total=None)

        def show(progress: Progress) -> None:
            display.update(
                bar,
                completed=progress.done,
                total=progress.total,
                description=" ".join(progress.running)[:40],
            )
            if isinstance(progress.result, TaskAudit):
                display.console.print(verdict_line(progress.result))
            elif isinstance(progress.result, TrialResult):
                display.console.print(trial_line(progress.result))

        yield show
