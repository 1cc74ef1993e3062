"""Print what the API returns, and choose the exit status."""

import json
import os
import sys
from pathlib import Path

import click

from benchvet import api
from benchvet.records import Record

FOUND, WRONG_CALL, UNCHECKED = 1, 2, 3
Answer = Record | Path | list[api.Capability]


def show(answer: Answer, as_json: bool) -> int:
    try:
        _print(answer, as_json)
        sys.stdout.flush()
    except OSError as error:
        # What is still buffered would fail again at the exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        # A reader that has seen enough changes nothing about the answer.
        if not isinstance(error, BrokenPipeError):
            kept = f"; the job is stored in {job}" if (job := getattr(answer, "job", None)) else ""
            raise api.UsageError(f"standard output can't be written: {error.strerror}{kept}") from None
    return _status(answer)


def _print(answer: Answer, as_json: bool) -> None:
    if not as_json:
        from benchvet.report.answers import print_answer

        print_answer(answer)
    elif isinstance(answer, Record):
        click.echo(answer.to_json())
    elif isinstance(answer, Path):
        click.echo(json.dumps({"path": str(answer)}))
    else:
        click.echo(json.dumps({"capabilities": [capability.model_dump() for capability in answer]}, indent=1))


def _status(answer: Answer) -> int:
    match answer:
        case api.Audit():
            return FOUND if answer.has_defect else UNCHECKED if answer.has_unchecked else 0
        case api.Scan():
            return FOUND if any(each.findings for each in answer.trajectories) else UNCHECKED if answer.is_blind else 0
        case api.Results(stopped=str(why)):
            click.echo(f"Error: the job was stopped, because {why}", err=True)
            return WRONG_CALL
        case api.Study(stopped=str(why)):
            click.echo(f"Error: the study in {answer.folder} was stopped, because {why}", err=True)
            return WRONG_CALL
        case api.Freeze(holds=False):
            return FOUND
        case api.Screen() if any(plan.problem for plan in answer.plans):
            return UNCHECKED
        case list() if any(capability.required and not capability.available for capability in answer):
            return UNCHECKED
    return 0
