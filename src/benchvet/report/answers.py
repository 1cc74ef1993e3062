"""Print any of the API's answers in a terminal."""

from collections.abc import Callable, Iterable
from typing import Any

from rich.console import Console

from benchvet.audit.comparison import AuditChanges
from benchvet.audit.spec.understood import Understood
from benchvet.audit.views import Audit
from benchvet.authoring.cases import Cases
from benchvet.authoring.freezing import Freeze
from benchvet.authoring.screening import Screen
from benchvet.authoring.study import Study
from benchvet.dupes.pairs import Duplicates
from benchvet.gyms.repairs.result import Patch
from benchvet.jobs.caches import Cache
from benchvet.jobs.preview import Preview
from benchvet.report import (
    audit_blocks,
    audit_terminal,
    authoring_blocks,
    cache_blocks,
    gym_blocks,
    other_terminal,
    run_blocks,
    scan_blocks,
)
from benchvet.report.blocks import Block
from benchvet.report.explanations import Explanation
from benchvet.report.terminal import print_blocks
from benchvet.results.comparison import RunComparison
from benchvet.results.views import Results
from benchvet.traces.scanning import Scan

_BLOCKS: dict[type, Callable[[Any], Iterable[Block]]] = {
    Results: run_blocks.run_blocks,
    RunComparison: run_blocks.comparison_blocks,
    AuditChanges: audit_blocks.change_blocks,
    Understood: audit_blocks.spec_blocks,
    Patch: gym_blocks.patch_blocks,
    Cache: cache_blocks.cache_blocks,
    Screen: authoring_blocks.screen_blocks,
    Cases: authoring_blocks.case_blocks,
    Freeze: authoring_blocks.freeze_blocks,
    Study: lambda study: [*authoring_blocks.study_blocks(study), Block("", [f"Stored in {study.folder}"])],
    Scan: scan_blocks.scan_blocks,
    Duplicates: scan_blocks.duplicate_blocks,
}


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """rich would exit with 1, which here means that a task is defective."""
        raise BrokenPipeError


def print_answer(answer: object) -> None:
    console = _Console(highlight=False, markup=False, emoji=False)
    if not console.is_terminal:
        console.width = max(console.width, 110)
    match answer:
        case Audit():
            audit_terminal.print_audit(console, answer)
        case Preview():
            other_terminal.print_preview(console, answer)
        case Explanation():
            console.file.write(answer.markdown)
        case list():
            other_terminal.print_capabilities(console, answer)
        case _ if type(answer) in _BLOCKS:
            print_blocks(console, _BLOCKS[type(answer)](answer))
        case _:
            console.out(answer)
