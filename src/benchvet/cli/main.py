"""The commands. Each imports the API only when it runs, so that `--help` is instant."""

import json
import sys
from typing import Any

import click

from benchvet.cli import options

_WRONG_CALL, _INTERRUPTED = 2, 130


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="benchvet")
def benchvet() -> None:
    """Run agent benchmarks, and prove which of their tasks can be trusted."""


@benchvet.command()
@click.option("-a", "--agent", metavar="AGENT", help="oracle, nop or script:FILE [oracle].")
@click.option("--agent-user", metavar="USER", help="Act as this user, who is created if need be.")
@click.option("--rules", type=options.rules, help="plain grades as Harbor does [guarded].")
@click.option("--keep-mb", type=float, metavar="X", help="Keep each trial's end state up to this size [50].")
@options.job_options
def run(**values: Any) -> int:
    """Run an agent on tasks."""
    from benchvet import api

    return _start(api.run, api.RunOptions, **values)


@benchvet.command()
@click.option("--rules", type=options.rules, help="The rules of the controls that decide the verdict [plain].")
@click.option("--select", multiple=True, metavar="CODES", help="Run only these checks.")
@click.option("--ignore", multiple=True, metavar="CODES", help="Leave out these checks.")
@click.option("--probe", "probes", multiple=True, metavar="FILE", help="Also try this cheat of your own.")
@click.option("--budget", type=float, metavar="SECONDS", help="The time for searching in each task [900].")
@click.option("--reference", metavar="JOB", help="Take this run's passing trials as the solutions.")
@click.option("--fresh", is_flag=True, help="Rebuild the images, and reuse no earlier result.")
@options.job_options
def audit(**values: Any) -> int:
    """Give each task a verdict, with the evidence and a fix for each finding.

    Exit status: 1 if a task is defective, else 3 if one is unchecked, else 0.
    """
    from benchvet import api

    return _start(api.audit, api.AuditOptions, **values)


def _start(function: Any, kind: type, *, dry_run: bool, quiet: bool, as_json: bool, **values: Any) -> int:
    from benchvet import api
    from benchvet.cli.output import show
    from benchvet.report.progress import live_progress

    paths = [*values.pop("paths"), *values.pop("more_paths")]
    chosen = kind(**options.given(values))
    with live_progress(quiet or dry_run) as on_progress:
        answer = api.preview(paths, chosen) if dry_run else function(paths, chosen, on_progress)
    return show(answer, as_json)


@benchvet.command()
@click.argument("job")
@options.quiet
@options.json_output
def resume(job: str, quiet: bool, as_json: bool) -> int:
    """Finish an interrupted run or audit."""
    from benchvet import api
    from benchvet.cli.output import show
    from benchvet.report.progress import live_progress

    with live_progress(quiet) as on_progress:
        answer = api.resume(job, on_progress)
    return show(answer, as_json)


@benchvet.command()
@click.argument("jobs", nargs=-1, required=True, metavar="JOB...")
@click.option("--k", "-k", "ks", type=int, multiple=True, metavar="K", help="Give pass@K and pass^K; may repeat.")
@options.json_output
def results(jobs: tuple[str, ...], ks: tuple[int, ...], as_json: bool) -> int:
    """Show the trials and statistics of stored runs."""
    from benchvet import api
    from benchvet.cli.output import show

    return show(api.results(jobs, ks), as_json)


@benchvet.command()
@click.argument("code")
@options.json_output
def explain(code: str, as_json: bool) -> int:
    """Say why a finding matters, with a bad and a good example."""
    from benchvet import api
    from benchvet.cli.output import show

    return show(api.explain(code), as_json)


@benchvet.command()
@options.json_output
def doctor(as_json: bool) -> int:
    """Say what this machine can run, and how to fix what it can't."""
    from benchvet import api
    from benchvet.cli.output import show

    return show(api.doctor(), as_json)


def main() -> None:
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

        if isinstance(error, UsageError | SandboxError):
            click.echo(f"Error: {error}", err=True)
        else:
            # Python's own status for a crash is 1, which here means that a task is defective.
            sys.excepthook(type(error), error, error.__traceback__)
        _fail(str(error), _WRONG_CALL)


def _fail(message: str, status: int) -> None:
    if "--json" in sys.argv[1:]:
        click.echo(json.dumps({"error": message}))
    sys.exit(status)
