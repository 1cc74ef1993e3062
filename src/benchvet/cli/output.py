"""Print what the API returns, and choose the exit status."""

import json
from collections.abc import Sequence

import click

from benchvet import api

DEFECTIVE, UNCHECKED = 1, 3
Answer = api.Results | api.Audit | api.Preview | api.Explanation | Sequence[api.Capability]


def show(answer: Answer, as_json: bool) -> int:
    if not as_json:
        _print(answer)
    elif isinstance(answer, Sequence):
        click.echo(json.dumps({"capabilities": [capability.model_dump() for capability in answer]}, indent=1))
    else:
        click.echo(answer.to_json())
    if isinstance(answer, api.Audit):
        return DEFECTIVE if answer.counts["defective"] else UNCHECKED if answer.counts["unchecked"] else 0
    if isinstance(answer, Sequence) and any(capability.required and not capability.available for capability in answer):
        return UNCHECKED
    return 0


def _print(answer: Answer) -> None:
    from rich.console import Console

    from benchvet.report import audit_terminal, other_terminal, results_terminal

    console = Console(highlight=False, markup=False, emoji=False)
    if not console.is_terminal:
        console.width = max(console.width, 110)
    if isinstance(answer, api.Audit):
        audit_terminal.print_audit(console, answer)
    elif isinstance(answer, api.Results):
        results_terminal.print_results(console, answer)
    elif isinstance(answer, api.Preview):
        other_terminal.print_preview(console, answer)
    elif isinstance(answer, api.Explanation):
        click.echo(answer.markdown, nl=False)
    else:
        other_terminal.print_capabilities(console, answer)
