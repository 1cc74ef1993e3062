"""The commands for gyms."""

from typing import Any

import click

from benchvet.cli import options
from benchvet.cli.calling import answer, start_job

_servers = options.many(
    "--server", "servers", metavar="NAME=URL", help="Call this server for the tasks' one of that name."
)
_evidence = options.together(
    _servers,
    options.switch("--static", help="Call no server."),
    options.many("--runs", metavar="PATH", help="Recorded runs: a job of ours, or the gym's own results."),
)


@click.group()
def gym() -> None:
    """Audit, run and repair MCP gyms."""


@gym.command()
@_evidence
@click.option("--reviewer", metavar="MODEL", help="Also ask this model about what needs reading.")
@options.audit_choices
@options.endpoint
@options.selection
@options.storage
def audit(**values: Any) -> int:
    """Give each task a verdict, and say whose fault each recorded failure was.

    Exit status: 1 if a task is defective, else 3 if one is unchecked, else 0.
    """
    return start_job("gym_audit", "GymAuditOptions", **values)


@gym.command()
@click.option("-m", "--model", metavar="MODEL", help="The model, on an OpenAI-compatible endpoint.")
@click.option("-a", "--agent", metavar="AGENT", help="nop or replay:PATH, in place of a model.")
@_servers
@click.option("--reviewer", metavar="MODEL", help="The judge of response checks [the model itself].")
@options.endpoint
@options.audit_filter
@options.selection
@options.storage
def run(**values: Any) -> int:
    """Run an agent on a gym, with fresh databases for each trial."""
    return start_job("gym_run", "GymRunOptions", **values)


@gym.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option("-o", "--output", required=True, metavar="DIR", help="A new folder for the copies and the diff.")
@click.option("--today", metavar="DATE", help="State this as today in the tasks that need one.")
@_evidence
@options.json_output
def patch(paths: tuple[str, ...], output: str, as_json: bool, **values: Any) -> int:
    """Write repaired copies, and show what the repairs recover."""
    return answer(lambda api, _: api.gym_patch(paths, output, api.GymPatchOptions(**options.given(values))), as_json)
