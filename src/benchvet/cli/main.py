"""The command line, and what it does with an error."""

import io
import json
import os
import sys
from contextlib import suppress

import click

from benchvet.cli import authoring_commands, gym_commands, job_commands, reading_commands
from benchvet.garbage import collect_seldom

_WRONG_CALL, _INTERRUPTED = 2, 130


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="benchvet")
def benchvet() -> None:
    """Run agent benchmarks, and prove which of their tasks can be trusted."""


for command in (*job_commands.COMMANDS, *reading_commands.COMMANDS, *authoring_commands.COMMANDS, gym_commands.gym):
    benchvet.add_command(command)


def main() -> None:
    collect_seldom()
    if sys.stdout is None:
        click.echo("Error: standard output is closed", err=True)
        sys.exit(_WRONG_CALL)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        sys.exit(benchvet.main(standalone_mode=False))
    except click.ClickException as error:
        error.show()
        _fail(error.format_message(), _WRONG_CALL)
    except click.Abort:
        message = "interrupted; what had finished is stored, and `benchvet resume JOB` runs the rest"
        click.echo(message, err=True)
        _fail(message, _INTERRUPTED)
    except Exception as error:
        from benchvet.api import SandboxError, UsageError

        if isinstance(error, UsageError | SandboxError | OSError):
            click.echo(f"Error: {error}", err=True)
        else:
            # Python's own status for a crash is 1, which here means that a task is defective.
            sys.excepthook(type(error), error, error.__traceback__)
        _fail(str(error), _WRONG_CALL)


def _fail(message: str, status: int) -> None:
    with suppress(OSError):
        if "--json" in sys.argv[1:]:
            click.echo(json.dumps({"error": message}))
        sys.stdout.flush()
    # What could not be written would fail again at the exit, and change the status.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)
