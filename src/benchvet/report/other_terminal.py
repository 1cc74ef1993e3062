"""A trial's ending, a dry run and the doctor's findings in a terminal."""

import json
from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from benchvet.jobs.preview import Preview
from benchvet.report.blocks import count
from benchvet.report.text import plain
from benchvet.runs.trial_result import TrialResult
from benchvet.sandbox.native.doctor import Capability


def trial_line(trial: TrialResult) -> Text:
    style = "green" if trial.passed else "red" if trial.status == "scored" else "yellow"
    ending = trial.status if trial.reward is None else f"reward {trial.reward:g}"
    return Text.assemble((f"{ending:<10}", style), " ", plain(trial.id))


def print_preview(console: Console, preview: Preview) -> None:
    lines = [
        plain(f"{'refused' if task.refused else 'ready':<8} {task.name}" + "".join(f": {x}" for x in remarks if x))
        for task in preview.tasks
        for remarks in [[task.refused, *task.notes]]
    ]
    lines += [plain(f"left out {name}: {why}", "dim") for name, why in preview.left_out_because.items()]
    lines += [plain(f"note: {note}") for note in preview.notes]
    lines += [plain(f"{name}: {json.dumps(value)}", "dim") for name, value in preview.options.items()]
    console.print(Text("\n").join(lines), soft_wrap=True)
    refused = sum(bool(task.refused) for task in preview.tasks)
    console.print(f"{count(len(preview.tasks) - refused, 'task')} ready, {refused} refused. Nothing was run.")


def print_capabilities(console: Console, capabilities: Sequence[Capability]) -> None:
    for capability in capabilities:
        state = (
            ("ok     ", "green") if capability.available else ("missing", "red" if capability.required else "yellow")
        )
        console.print(Text.assemble(state, plain(f" {capability.name}: {capability.purpose}")), soft_wrap=True)
        if capability.fix:
            console.print(plain(f"        fix: {capability.fix}"), soft_wrap=True)
