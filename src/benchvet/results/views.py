"""Stored runs, as callers see them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from os.path import dirname
from typing import Any, Self

from benchvet.errors import UsageError
from benchvet.findings.model import Certainty
from benchvet.jobs.plan import FORMAT_VERSION
from benchvet.jobs.store import Job, read_record
from benchvet.jobs.task_filter import TaskFilter
from benchvet.options.run import Timeouts
from benchvet.records import Record
from benchvet.results.cutoff import Cutoff
from benchvet.results.deciding import decided
from benchvet.results.pairing import Pairing, pair_up
from benchvet.results.rates import Rate
from benchvet.results.summary import Statistics, pass_rate, summarise
from benchvet.runs.trial_result import TrialResult
from benchvet.tasks.files import is_other_version

_SHOWN_SETTINGS = ("resource_limits", "compose", "skills", "effort", "max_steps", "max_output_tokens", "reward_key")
SCAN = "scan.json"


class Flags(Record):
    """What scans have found in a job, by trial."""

    format_version: int = FORMAT_VERSION
    trials: dict[str, dict[str, Certainty]] = {}

    @classmethod
    def of(cls, job: Job) -> Self:
        return read_record(job.folder / SCAN, cls) if (job.folder / SCAN).exists() else cls()


@dataclass(frozen=True)
class Run:
    """A job's trials, whichever runner wrote it."""

    folder: str
    trials: list[TrialResult]
    pending: int = 0
    spoiled: list[TrialResult] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    task_filter: TaskFilter | None = None
    runner: str = ""

    @classmethod
    def of(cls, job: Job) -> Self:
        if job.plan.kind != "run":
            raise UsageError(f"{job.folder} is an audit, and this takes a run; `benchvet resume` prints an audit again")
        flags, plan = Flags.of(job).trials, job.plan
        trials = [t.changed(shortcuts=flags[t.id]) if t.id in flags else t for t in job.results(TrialResult)]
        pending = len(plan.units) - len(trials)
        return cls(
            str(job.folder),
            trials,
            pending,
            job.spoiled(TrialResult),
            plan.options,
            plan.notes,
            plan.screening,
            f"benchvet {plan.benchvet_version}",
        )


class Screened(Record):
    """What an audit changes about a score. The rates are by label, as the statistics are."""

    audit: str
    left_out: dict[str, str]
    needs_root: list[str]
    """Left out where the agent was not root."""
    raw: dict[str, Rate | None]
    clear_only: dict[str, Rate | None]
    needs_root_only: dict[str, Rate | None]


class Results(Record):
    job: str
    """The first of `jobs`."""
    jobs: list[str]
    runners: list[str]
    trials: list[TrialResult]
    pending: int
    """Planned trials that have no result yet."""
    stopped: str | None = None
    """Why the job gave up before its end."""
    spoiled: list[TrialResult]
    """Earlier attempts that `resume` has replaced. They are in no rate."""
    settings: dict[str, Any]
    timeouts: Timeouts
    statistics: dict[str, Statistics]
    """By agent, model and arm, since a control's rewards must never mix with an agent's."""
    skill_comparisons: dict[str, Pairing]
    """By agent and model. A is the arm without skills, and B the one with them."""
    audit: Screened | None
    cutoff: Cutoff | None = None
    notes: list[str]

    @classmethod
    def of(
        cls,
        runs: Sequence[Run],
        ks: Sequence[int] = (),
        timeouts: Timeouts | None = None,
        task_filter: TaskFilter | None = None,
    ) -> Self:
        if not runs or any(k < 1 for k in ks):
            raise UsageError("k must be 1 or more" if runs else "name a job")
        timeouts, task_filter = timeouts or _own_rule(runs), task_filter or runs[0].task_filter
        trials = decided([trial for run in runs for trial in run.trials])
        task_filter = task_filter and task_filter.under({trial.rules for trial in trials})
        notes = [note for run in runs for note in run.notes]
        current = _newest_versions(trials, notes)
        counted = grouped(trusted(current, task_filter), lambda trial: trial.label)
        return cls(
            job=runs[0].folder,
            jobs=[run.folder for run in runs],
            runners=list(dict.fromkeys(run.runner for run in runs)),
            trials=trials,
            pending=sum(run.pending for run in runs),
            spoiled=[trial for run in runs for trial in run.spoiled],
            settings={name: runs[0].options[name] for name in _SHOWN_SETTINGS if runs[0].options.get(name)},
            timeouts=timeouts,
            statistics={
                label: summarise(counted.get(label, []), ks, timeouts)
                for label in dict.fromkeys(trial.label for trial in sorted(trials, key=lambda trial: trial.skills))
            },
            skill_comparisons={
                player: pair_up(counted[f"{player} without skills"], counted[player], timeouts)
                for player in counted
                if f"{player} without skills" in counted
            },
            audit=task_filter and _filtered_by_audit(current, task_filter, timeouts, runs, notes),
            notes=list(dict.fromkeys(notes)),
        )

    def counted(self) -> list[TrialResult]:
        """The trials that its statistics rest on."""
        current = _newest_versions(self.trials, [])
        return _without(current, self.audit.left_out, self.audit.needs_root) if self.audit else current


def grouped(trials: Iterable[TrialResult], key: Callable[[TrialResult], str]) -> dict[str, list[TrialResult]]:
    groups = defaultdict(list)
    for trial in trials:
        groups[key(trial)].append(trial)
    return dict(groups)


def trusted(trials: list[TrialResult], task_filter: TaskFilter | None) -> list[TrialResult]:
    return _without(trials, task_filter.left_out, task_filter.needs_root) if task_filter else trials


def _without(trials: list[TrialResult], left_out: Iterable[str], needs_root: Iterable[str]) -> list[TrialResult]:
    never, unless_root = set(left_out), set(needs_root)
    return [t for t in trials if t.task not in never and not (t.task in unless_root and t.agent_is_root is False)]


def _own_rule(runs: Sequence[Run]) -> Timeouts:
    rules: set[Timeouts] = {run.options["timeouts"] for run in runs if "timeouts" in run.options}
    if len(rules) > 1:
        raise UsageError("the jobs differ on whether a timed-out trial counts; choose --timeouts count or exclude")
    return rules.pop() if rules else "count"


def _newest_versions(trials: list[TrialResult], notes: list[str]) -> list[TrialResult]:
    """Trials of a task before and after an edit answer different questions, so they never share a rate."""
    # Copies of a task share its name. Two tasks of one job may too, and are then told apart by their paths.
    in_order = sorted((trial for trial in trials if trial.task_digest), key=lambda trial: trial.started_at)
    places = Counter((job, name) for job, name, _ in {(dirname(t.folder or ""), t.task, t.task_path) for t in in_order})
    namesakes = {name for (_, name), number in places.items() if number > 1}

    def version_of(trial: TrialResult) -> tuple[str, str]:
        """Harbor's digests and ours can't be compared."""
        return trial.task_path if trial.task in namesakes else trial.task, (trial.task_digest or "")[:6]

    newest = {version_of(trial): trial.task_digest for trial in in_order}
    if changed := {trial.task for trial in in_order if trial.task_digest != newest[version_of(trial)]}:
        notes.append(f"only the trials of the newest version count for {', '.join(sorted(changed))}, which changed")
    return [trial for trial in trials if not trial.task_digest or trial.task_digest == newest[version_of(trial)]]


def _filtered_by_audit(
    trials: list[TrialResult], task_filter: TaskFilter, timeouts: Timeouts, runs: Sequence[Run], notes: list[str]
) -> Screened:
    seen, clear, needs_root = task_filter.digests, set(task_filter.clear), set(task_filter.needs_root)
    names = {trial.task for trial in trials}
    if other := {t.task for t in trials if is_other_version(t.task_digest, seen.get(t.task, ()))}:
        notes.append(f"warning: the audit saw another version of {', '.join(sorted(other))}")
    if unseen := names - seen.keys():
        notes.append(f"warning: the audit did not see {', '.join(sorted(unseen))}, which still count")
    if unknown := {trial.task for trial in trials if not trial.task_digest and trial.status == "scored"} - unseen:
        notes.append(f"whether the audit saw the same version is unknown for {len(unknown)} tasks")
    rootless = [trial for trial in trials if trial.task in needs_root and trial.agent_is_root is False]
    never_run = {name for run in runs if run.task_filter for name in run.task_filter.left_out}

    def rates(chosen: Iterable[TrialResult]) -> dict[str, Rate | None]:
        return {label: pass_rate(own, timeouts) for label, own in grouped(chosen, lambda trial: trial.label).items()}

    return Screened(
        audit=task_filter.audit,
        left_out={name: why for name, why in task_filter.left_out.items() if name in names or name in never_run},
        needs_root=sorted({trial.task for trial in rootless}),
        raw=rates(trials),
        clear_only=rates(trial for trial in trusted(trials, task_filter) if trial.task in clear),
        needs_root_only=rates(rootless),
    )
