"""A dry run and the doctor's findings in a terminal."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from benchvet.jobs.preview import Preview
from benchvet.report.text import count, plain
from benchvet.sandbox.native.doctor import Capability


def print_preview(console: Console, preview: Preview) -> None:
    lines = [
        plain(f"{'refused' if task.refused else 'ready':<8} {task.name}" + "".join(f": {x}" for x in remarks if x))
        for task in preview.tasks
        for remarks in [[task.refused, *task.notes]]
    ]
    lines += [plain(f"left out {name}", "dim") for name in preview.left_out]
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
