"""Compare two runs task by task."""

from benchvet.errors import UsageError
from benchvet.options.run import Timeouts
from benchvet.records import Record
from benchvet.results.pairing import Pairing, pair_up
from benchvet.results.views import Results
from benchvet.runs.trial_result import TrialResult
from benchvet.tasks.files import is_other_version


class RunComparison(Pairing):
    a_job: str
    b_job: str
    a_label: str
    b_label: str
    timeouts: Timeouts
    left_out: dict[str, str]
    notes: list[str]


class Side(Record):
    results: Results
    label: str | None

    def trials(self) -> list[TrialResult]:
        labels = list(self.results.statistics)
        if self.label is None and len(labels) == 1:
            return self.results.counted()
        if self.label not in labels:
            choices = ", ".join(map(repr, labels)) or "none, as it has no trials"
            raise UsageError(f"say which trials of {self.results.job} to compare, with --a or --b: {choices}")
        return [trial for trial in self.results.counted() if trial.label == self.label]


def compare_runs(a: Side, b: Side) -> RunComparison:
    if a.results.timeouts != b.results.timeouts:
        raise UsageError("the jobs differ on whether a timed-out trial counts; choose --timeouts count or exclude")
    screened = [side.results.audit for side in (a, b) if side.results.audit]
    left_out = {name: "it needs root, which an agent lacked" for audit in screened for name in audit.needs_root}
    left_out |= {name: why for audit in screened for name, why in audit.left_out.items()}
    first, second = ([trial for trial in side.trials() if trial.task not in left_out] for side in (a, b))
    notes = [*a.results.notes, *b.results.notes]
    digests = {trial.task: trial.task_digest for trial in first}
    if other := {t.task for t in second if is_other_version(t.task_digest, [digests.get(t.task)])}:
        notes.append(f"warning: the two jobs ran different versions of {', '.join(sorted(other))}")
    return RunComparison(
        **dict(pair_up(first, second, a.results.timeouts)),
        a_job=a.results.job,
        b_job=b.results.job,
        a_label=a.label or next(iter(a.results.statistics)),
        b_label=b.label or next(iter(b.results.statistics)),
        timeouts=a.results.timeouts,
        left_out=left_out,
        notes=list(dict.fromkeys(notes)),
    )
