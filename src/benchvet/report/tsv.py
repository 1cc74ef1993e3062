"""An audit or a run as a table for spreadsheets and scripts."""

from collections.abc import Iterator, Sequence

from benchvet.audit.views import Audit
from benchvet.report.audit_blocks import task_basis
from benchvet.report.text import spelt_out
from benchvet.results.views import Results

_OF_A_TRIAL = (
    *("task", "id", "attempt", "agent", "model", "skills", "status", "reward", "passed", "agent_timed_out"),
    *("cause_kind", "cause", "category", "difficulty", "task_digest"),
)
_OF_A_FINDING = ("code", "evidence", "scope", "waived", "summary", "fix", "command")


def _cell(value: object) -> str:
    text = spelt_out("" if value is None else str(value))
    # A spreadsheet would run it as a formula, or take the quote as the start of a quoted cell.
    return f"'{text}" if isinstance(value, str) and text.lstrip().startswith(("=", "+", "-", "@", '"')) else text


def _rows(subject: Audit | Results) -> Iterator[Sequence[object]]:
    if isinstance(subject, Results):
        yield (*_OF_A_TRIAL, "input_tokens", "output_tokens", "left_out", "pass_rate", "pass_rate_with_left_out")
        counted = {id(trial) for trial in subject.counted()}
        for trial in subject.trials:
            tokens = (trial.usage.input_tokens, trial.usage.output_tokens) if trial.usage else (None, None)
            statistics = subject.statistics[trial.label]
            rates = (rate and rate.value for rate in (statistics.pass_rate, statistics.pass_rate_with_left_out))
            yield (*(getattr(trial, name) for name in _OF_A_TRIAL), *tokens, id(trial) not in counted, *rates)
        return
    yield ("task", "verdict", "reason", *_OF_A_FINDING, "task_digest", "rests_on", "id", "requirement")
    for task in subject.tasks:
        for finding in task.findings or (None,):
            about = (getattr(finding, name, None) for name in _OF_A_FINDING)
            more = (finding.id, finding.requirement) if finding else (None, None)
            yield (
                task.name,
                task.verdict,
                task.reason,
                *about,
                task.task_digest,
                task_basis(task) or "every check",
                *more,
            )


def render(subject: Audit | Results) -> str:
    return "".join("\t".join(map(_cell, row)) + "\n" for row in _rows(subject))
