"""The commands for writing a task."""

from typing import Any

import click

from benchvet.cli import options
from benchvet.cli.calling import answer

_models = options.many("-m", "--model", "models", metavar="MODEL", help="A model; may repeat.")
_study = options.together(
    click.argument("task"),
    options.many("-a", "--agent", "agents", metavar="AGENT", help="One for all models, or one for each [opencode]."),
    _models,
    options.number("--trials", "-k", help="Normal runs of each [3]."),
    options.number("--cheat-trials", help="Runs of each that is told to cheat [1]."),
    options.agent_settings,
    options.endpoint,
    options.sandbox,
    options.storage,
)


class _SeveralValues(click.Command):
    """`--against A B` means `--against A --against B`, so that a shell's pattern works."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        words, flag = list[str](), None
        for word in args:
            if word.startswith("-"):
                flag = word if word in ("--against", "--fresh") else None
            elif flag and words[-1] != flag:
                words.append(flag)
            words.append(word)
        return super().parse_args(ctx, words)


@click.command()
@click.argument("name")
@options.choice("--layout", "harbor", "benchflow", help="task.toml or task.md [harbor].")
@options.json_output
def init(as_json: bool, **values: Any) -> int:
    """Write a small working task to start from."""
    return answer(lambda api, _: api.init(**options.given(values)), as_json)


@click.command()
@click.argument("task")
@click.option("--trick", required=True, metavar="TEXT", help="What should make it hard. No planner is told.")
@_models
@options.number("--trials", "-k", help="Plans from each model [1].")
@click.option("--reviewer", metavar="MODEL", help="The judge of the plans [each model judges its own].")
@options.endpoint
@options.json_output
def screen(task: str, as_json: bool, **values: Any) -> int:
    """Ask models for a plan, and see whose names the trick. TASK may be an idea in a text file."""
    return answer(lambda api, _: api.screen(task, api.ScreenOptions(**options.given(values))), as_json)


@click.command(cls=_SeveralValues)
@click.argument("task")
@options.many("--against", metavar="TRIAL...", help="The earlier solutions: trials, jobs or scripts.")
@options.many("--fresh", metavar="TRIAL...", help="Solutions that took no part in choosing the cases.")
@options.sandbox
@options.json_output
def cases(task: str, against: tuple[str, ...], fresh: tuple[str, ...], as_json: bool, **values: Any) -> int:
    """Show which hidden cases beat which solutions, and which to keep."""
    return answer(lambda api, _: api.cases(task, against, fresh, api.RunOptions(**options.given(values))), as_json)


@click.command()
@click.option("--check", is_flag=True, help="Only name the files that have changed since.")
@_study
def freeze(task: str, check: bool, quiet: bool, as_json: bool, **values: Any) -> int:
    """Run the controls, and lock the task's files and a study's rules.

    Exit status: 1 if a control fails or, with --check, a file has changed.
    """

    def call(api: Any, shown: Any) -> Any:
        return api.check_freeze(task) if check else api.freeze(task, api.StudyOptions(**options.given(values)), shown)

    return answer(call, as_json, quiet)


@click.command()
@_study
def study(task: str, quiet: bool, as_json: bool, **values: Any) -> int:
    """Run a frozen task by its rules, and write the evidence. `benchvet resume` finishes one."""
    return answer(lambda api, shown: api.study(task, api.StudyOptions(**options.given(values)), shown), as_json, quiet)


COMMANDS = [init, screen, cases, freeze, study]
