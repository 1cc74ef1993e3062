"""The options that commands share. Harbor's spellings are aliases."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

json_output = click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else.")
quiet = click.option("-q", "--quiet", is_flag=True, help="Show no progress.")
rules = click.Choice(["plain", "guarded"])


def _many(*names: str, metavar: str, help: str) -> Callable[[F], F]:
    return click.option(*names, multiple=True, metavar=metavar, help=help)


def _number(*names: str, help: str, kind: type = int) -> Callable[[F], F]:
    return click.option(*names, type=kind, metavar="N" if kind is int else "X", help=help)


_JOB_OPTIONS: list[Callable[[Any], Any]] = [
    click.argument("paths", nargs=-1, metavar="PATH..."),
    _many("-p", "--path", "more_paths", metavar="PATH", help="Another task, or folder of tasks."),
    _many("-i", "--include", "--include-task-name", "include", metavar="GLOB", help="Only these tasks."),
    _many("-x", "--exclude", "--exclude-task-name", "exclude", metavar="GLOB", help="Not these tasks."),
    _number("-l", "--n-tasks", "max_tasks", help="Only the first N tasks."),
    _number("-j", "-n", "--concurrency", "--n-concurrent", "concurrency", help="Sandboxes at once [2 a CPU]."),
    _number("--trials", "-k", "--n-attempts", "trials", help="Trials a task [run: 1; audit: 8]."),
    click.option("-o", "--jobs-dir", metavar="DIR", help="Where jobs are stored [jobs]."),
    click.option("--job-name", metavar="NAME", help="The job's folder [the date and time]."),
    _number("--timeout-multiplier", kind=float, help="Scale every time limit."),
    _number("--agent-timeout-multiplier", kind=float, help="Scale the agent's limit instead."),
    _number("--verifier-timeout-multiplier", kind=float, help="Scale the verifier's limit instead."),
    click.option("--sandbox", "-e", "--env", "sandbox", metavar="KIND", help="The kind of sandbox [native]."),
    _many("--base", "bases", metavar="GLOB=IMAGE", help="Replace matching base images by an image or a .tar."),
    click.option("--force-build", is_flag=True, help="Build the Dockerfile even where an image is named."),
    click.option("--rebuild", is_flag=True, help="Ignore cached images."),
    _many("--pass-env", metavar="NAME", help="Let tasks have this variable of the host as ${NAME}."),
    click.option("--dry-run", is_flag=True, help="Load the tasks and run nothing."),
    click.option("-y", "--yes", is_flag=True, hidden=True, expose_value=False),
    quiet,
    json_output,
]


def job_options(command: F) -> F:
    for option in reversed(_JOB_OPTIONS):
        command = option(command)
    return command


def given(values: dict[str, Any]) -> dict[str, Any]:
    """Leave the defaults to the API."""
    return {name: value for name, value in values.items() if value not in (None, ())}
