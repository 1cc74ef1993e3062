"""The commands that run sandboxes."""

from typing import Any

import click

from benchvet.cli import options
from benchvet.cli.calling import answer, start_job


@click.command()
@click.option(
    "-a", "--agent", metavar="AGENT", help="opencode, claude, codex, gemini, acp:COMMAND, script:FILE, nop [oracle]."
)
@click.option("-m", "--model", metavar="MODEL", help="The model, as the endpoint names it.")
@options.agent_settings
@options.timeouts
@options.audit_filter
@options.number("--grader-jobs", help="Verifiers at once. -j then limits the agents alone.")
@options.number("--keep-mb", kind=float, help="Keep each trial's end state up to this size [50].")
@options.job_options
def run(**values: Any) -> int:
    """Run an agent on tasks."""
    return start_job("run", "RunOptions", **values)


@click.command()
@options.choice("--rules", "plain", "guarded", help="The rules of the controls that decide the verdict [plain].")
@options.audit_choices
@options.many("--probe", "probes", metavar="FILE", help="Also try this cheat of your own.")
@click.option("--budget", type=float, metavar="SECONDS", help="The time for searching in each task [900].")
@click.option("--reference", metavar="JOB", help="Take this run's passing trials as the solutions.")
@options.switch("--fresh", help="Rebuild the images, and reuse no earlier result.")
@click.option("--changed-since", metavar="REF", help="Only the tasks that differ from this git reference.")
@options.job_options
def audit(**values: Any) -> int:
    """Give each task a verdict, with the evidence and a fix for each finding.

    Exit status: 1 if a task is defective, else 3 if one is unchecked, else 0.
    """
    return start_job("audit", "AuditOptions", **values)


@click.command()
@click.argument("job")
@options.quiet
@options.json_output
def resume(job: str, quiet: bool, as_json: bool) -> int:
    """Finish a run, an audit or a study, and repeat what was spoiled."""
    return answer(lambda api, on_progress: api.resume(job, on_progress), as_json, quiet)


@click.command()
@click.argument("job")
@options.choice("--rules", "plain", "guarded", help="The rules to grade under [the job's own].")
@options.sandbox
@options.endpoint
@options.storage
def regrade(job: str, quiet: bool, as_json: bool, **values: Any) -> int:
    """Grade a run's end states again, as a new job, with no model call."""
    return answer(lambda api, shown: api.regrade(job, api.RunOptions(**options.given(values)), shown), as_json, quiet)


@click.command()
@options.json_output
def doctor(as_json: bool) -> int:
    """Say what this machine can run, and how to fix what it can't."""
    return answer(lambda api, _: api.doctor(), as_json)


@click.group()
def cache() -> None:
    """Show and free what is kept between jobs."""


@cache.command("list")
@options.json_output
def cache_list(as_json: bool) -> int:
    """Show the images, the least recently used first, and what else is kept."""
    return answer(lambda api, _: api.cache_list(), as_json)


@cache.command()
@click.option("--keep", default="0", metavar="SIZE", help="Keep this much of the most recently used, such as 10GB.")
@click.option("--all", "everything", is_flag=True, help="Also remove agents, their downloads and audits to reuse.")
@options.json_output
def clean(as_json: bool, **values: Any) -> int:
    """Remove the images that no running job holds."""
    return answer(lambda api, _: api.cache_clean(**values), as_json)


COMMANDS = [run, audit, resume, regrade, cache, doctor]
