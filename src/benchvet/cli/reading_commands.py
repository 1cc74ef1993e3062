"""The commands that read what is stored."""

from typing import Any

import click

from benchvet.cli import options
from benchvet.cli.calling import answer


@click.command()
@click.argument("jobs", nargs=-1, required=True, metavar="JOB...")
@click.option("--k", "-k", "k", type=int, multiple=True, metavar="K", help="Give pass@K and pass^K; may repeat.")
@options.timeouts
@options.audit_filter
@options.reward_key
@click.option("--cutoff", metavar="DATE", help="Compare the tasks published before and after this day.")
@click.option("--dates", metavar="FILE", help="A CSV file of tasks and their dates, for --cutoff.")
@options.json_output
def results(jobs: tuple[str, ...], as_json: bool, **values: Any) -> int:
    """Show the trials and statistics of runs: ours, Harbor's or BenchFlow's."""
    return answer(lambda api, _: api.results(jobs, **values), as_json)


@click.command()
@click.argument("a")
@click.argument("b")
@click.option("--a", "a_label", metavar="LABEL", help="Which of A's agents or arms, if it has several.")
@click.option("--b", "b_label", metavar="LABEL", help="The same for B.")
@options.timeouts
@options.audit_filter
@options.reward_key
@options.json_output
def compare(a_label: str | None, b_label: str | None, as_json: bool, **values: Any) -> int:
    """Show what changed from A to B, for two runs or two audits."""
    return answer(lambda api, _: api.compare(labels=(a_label, b_label), **values), as_json)


@click.command()
@click.argument("path")
@click.option("-o", "--output", metavar="FILE", help="Where to write it [report.html in the job's folder].")
@click.option("-f", "--format", "kind", metavar="FORMAT", help="html, markdown, sarif or tsv [by the file's suffix].")
@options.timeouts
@options.audit_filter
@options.reward_key
@options.json_output
def report(path: str, output: str | None, kind: str | None, as_json: bool, **values: Any) -> int:
    """Write an audit or a run as one HTML page, or as Markdown, SARIF or TSV."""
    chosen = options.given(values)
    return answer(lambda api, _: api.report(api.results(path, **chosen) if chosen else path, output, kind), as_json)


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@options.many("--tasks", metavar="PATH", help="The tasks, for their real inputs and instructions.")
@click.option("--patterns", metavar="FILE", help="Your own patterns, in YAML.")
@click.option("--regrade/--no-regrade", default=True, help="For our own jobs, undo a suspect change and grade again.")
@click.option("--self-test", is_flag=True, help="Also plant known cheats in copies, and count those caught.")
@options.json_output
def scan(as_json: bool, **values: Any) -> int:
    """Find shortcuts in trajectories.

    Exit status: 1 if there is a finding, else 3 if a trajectory could not be checked, else 0.
    """
    return answer(lambda api, _: api.scan(**values), as_json)


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@options.number("--threshold", kind=float, help="The least similarity to report [0.5].")
@options.json_output
def dupes(as_json: bool, **values: Any) -> int:
    """Find tasks that ask nearly the same."""
    return answer(lambda api, _: api.dupes(**options.given(values)), as_json)


@click.command()
@click.argument("code")
@options.json_output
def explain(code: str, as_json: bool) -> int:
    """Say why a finding matters, with a bad and a good example."""
    return answer(lambda api, _: api.explain(code), as_json)


@click.command()
@click.argument("task")
@options.json_output
def spec(task: str, as_json: bool) -> int:
    """Show how an audit reads a task's instruction."""
    return answer(lambda api, _: api.spec(task), as_json)


COMMANDS = [results, compare, report, scan, dupes, explain, spec]
