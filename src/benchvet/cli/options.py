"""The options that commands share. Harbor's spellings are aliases."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])


def many(*names: str, metavar: str, help: str) -> Callable[[F], F]:
    return click.option(*names, multiple=True, metavar=metavar, help=help)


def number(*names: str, help: str, kind: type = int) -> Callable[[F], F]:
    return click.option(*names, type=kind, metavar="N" if kind is int else "X", help=help)


def choice(name: str, *values: str, help: str) -> Callable[[F], F]:
    return click.option(name, type=click.Choice(values), help=help)


def switch(*names: str, help: str) -> Callable[[F], F]:
    """Unset unless given, so that a configuration file can set it."""
    return click.option(*names, is_flag=True, default=None, help=help)


def together(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


json_output = click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else.")
quiet = click.option("-q", "--quiet", is_flag=True, help="Show no progress.")
timeouts = choice("--timeouts", "count", "exclude", help="Whether a timed-out agent's trial is in the rates [count].")
reward_key = click.option("--reward-key", metavar="KEY", help="The key of reward.json that is the reward [reward].")
audit_filter = together(
    click.option("--audit", metavar="AUDIT", help="Leave out the tasks whose controls failed in this audit."),
    many("--exclude-on", metavar="CODES", help="Also those with these proven findings."),
)
audit_choices = together(
    many("--select", metavar="CODES", help="Run only these checks."),
    many("--ignore", metavar="CODES", help="Leave out these checks."),
    click.option("--baseline", metavar="AUDIT", help="Fail only on what this earlier audit does not have."),
    click.option("--keep-list", metavar="FILE", help="Write the names of the clear tasks here."),
)
endpoint = together(
    click.option("--effort", "--reasoning-effort", "effort", metavar="LEVEL", help="The model's reasoning effort."),
    click.option("--api-base", metavar="URL", help="The endpoint [the provider's own]."),
    click.option("--api-key-env", metavar="NAME", help="The variable that holds the key [the provider's usual]."),
    number("--api-retries", help="Further tries after a 429, a 5xx or a broken reply [6]."),
    number("--api-timeout", kind=float, help="Seconds that the endpoint may stay silent [600]."),
    number("--max-steps", help="Model calls a trial [100; in a gym, 50]."),
    number("--max-output-tokens", help="Output tokens a call [32768]."),
)
agent_settings = together(
    many("--agent-env", "--ae", "agent_env", metavar="NAME[=VALUE]", help="A variable for the agent."),
    click.option("--agent-user", metavar="USER", help="Act as this user, who is created if need be."),
    choice("--skills", "with", "without", "both", help="both measures what the task's skills add [with]."),
    choice("--rules", "plain", "guarded", help="plain grades as Harbor does [guarded]."),
)
storage = together(
    number(
        "-j", "-n", "--concurrency", "--n-concurrent", "concurrency", help="Trials at once [2 a CPU, if each has 2 GB]."
    ),
    click.option("-o", "--jobs-dir", metavar="DIR", help="Where jobs are stored [jobs]."),
    click.option("--job-name", metavar="NAME", help="The job's folder [the date and time]."),
    quiet,
    json_output,
)
selection = together(
    click.argument("paths", nargs=-1, metavar="PATH..."),
    many("-p", "--path", "more_paths", metavar="PATH", help="Another task, or folder of tasks."),
    many("-i", "--include", "--include-task-name", "include", metavar="GLOB", help="Only these tasks."),
    many("-x", "--exclude", "--exclude-task-name", "exclude", metavar="GLOB", help="Not these tasks."),
    many("--category", "categories", metavar="GLOB", help="Only tasks of these categories."),
    number("-l", "--n-tasks", "max_tasks", help="Only the first N tasks."),
    number("--trials", "-k", "--n-attempts", "trials", help="Trials a task [1; a model: 3; an audit: 8]."),
    many("-c", "--config", "layers", metavar="FILE", help="Options in YAML. Later files win, and flags win over all."),
    click.option("--dry-run", is_flag=True, help="Print the settings and the tasks, and run nothing."),
    click.option("-y", "--yes", is_flag=True, hidden=True, expose_value=False),
)
sandbox = together(
    number("--timeout-multiplier", kind=float, help="Scale every time limit."),
    number("--agent-timeout-multiplier", kind=float, help="Scale the agent's limit instead."),
    number("--verifier-timeout-multiplier", kind=float, help="Scale the verifier's limit instead."),
    click.option(
        "--sandbox",
        "-e",
        "--env",
        "sandbox",
        metavar="KIND",
        help="native or docker [native, and docker where that can't work].",
    ),
    many("--base", "bases", metavar="GLOB=IMAGE", help="Replace matching base images by an image or a .tar."),
    switch("--force-build", help="Build the Dockerfile even where an image is named."),
    switch("--rebuild", help="Ignore cached images."),
    click.option("--cache-limit", metavar="SIZE", help="Keep images within this, such as 20GB [half the room]."),
    many("--pass-env", metavar="NAME", help="Let tasks have this variable of the host as ${NAME}."),
    many("--verifier-env", "--ve", "verifier_env", metavar="NAME[=VALUE]", help="A variable for the verifier."),
    reward_key,
    choice("--installs", "kept", "real", help="Reuse what verifiers install, where no reward can change [kept]."),
    choice("--resource-limits", "enforce", "ignore", help="The tasks' limits on CPU, memory and disk [enforce]."),
    choice(
        "--compose",
        "full",
        "main-only",
        "trusted",
        help="main-only skips the file; trusted lets it use the host [full].",
    ),
    choice("--verifier-sandbox", "task", "separate", help="separate grades in a fresh sandbox [as the task says]."),
    click.option("--reviewer", metavar="MODEL", help="The model that reviews by rubrics, and judges."),
)
job_options = together(
    selection,
    click.option("--task-set", metavar="NAME", help="Which of a checkout's task lists [the longest]."),
    many("-d", "--dataset", "datasets", metavar="NAME@VERSION", help="Fetch a benchmark; GIT_URL@REF also works."),
    click.option("--registry", metavar="FILE", help="Harbor's or BenchFlow's registry.json, as a file or a URL."),
    click.option("--ray", metavar="ADDRESS", help="Spread the job over this Ray cluster."),
    endpoint,
    sandbox,
    storage,
)


def given(values: dict[str, Any]) -> dict[str, Any]:
    """Leave the defaults to the API."""
    return {name: value for name, value in values.items() if value not in (None, ())}
