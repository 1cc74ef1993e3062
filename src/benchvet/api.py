"""The public API. Each function blocks until it is done, and raises `UsageError` for a wrong call."""

import os
from collections.abc import Iterable, Sequence
from datetime import date
from pathlib import Path

from benchvet.audit import audit_jobs
from benchvet.audit.comparison import AuditChanges, compare_audits
from benchvet.audit.exclusions import filter_by
from benchvet.audit.options import AuditOptions
from benchvet.audit.results import TaskAudit
from benchvet.audit.spec.understood import Understood, understand
from benchvet.audit.views import Audit, is_audit
from benchvet.authoring import freezing, scaffold
from benchvet.authoring import screening as screens
from benchvet.authoring import study as studies
from benchvet.authoring.cases import Cases, case_matrix
from benchvet.authoring.freezing import Freeze
from benchvet.authoring.options import ScreenOptions, StudyOptions, one_task
from benchvet.authoring.screening import Screen
from benchvet.authoring.study import Study
from benchvet.documents import write_file
from benchvet.dupes.pairs import THRESHOLD, Duplicates, find_duplicates
from benchvet.errors import UsageError
from benchvet.findings.model import Finding
from benchvet.gyms.options import GymAuditOptions, GymOptions, GymPatchOptions, GymRunOptions
from benchvet.gyms.repairs.result import Patch
from benchvet.jobs import caches, resuming
from benchvet.jobs.caches import Cache
from benchvet.jobs.preview import Preview, preview_tasks
from benchvet.jobs.scheduler import OnProgress, Progress
from benchvet.jobs.selection import select_tasks
from benchvet.jobs.store import Job, is_job
from benchvet.options.common import Options
from benchvet.options.run import RunOptions, Timeouts
from benchvet.report.explanations import Explanation, explain_code
from benchvet.results import finishing
from benchvet.results.comparison import RunComparison, Side, compare_runs
from benchvet.results.cutoff import compare_around, parse_date
from benchvet.results.foreign import open_run
from benchvet.results.views import Results
from benchvet.runs import creating
from benchvet.runs.trial_result import TrialResult
from benchvet.sandbox.backends import examine
from benchvet.sandbox.native.doctor import Capability
from benchvet.sandbox.protocol import SandboxError
from benchvet.traces.patterns import Patterns
from benchvet.traces.scanning import Scan, scan_paths

__all__ = [
    "Audit",
    "AuditChanges",
    "AuditOptions",
    "Cache",
    "Capability",
    "Cases",
    "Duplicates",
    "Explanation",
    "Finding",
    "Freeze",
    "GymAuditOptions",
    "GymPatchOptions",
    "GymRunOptions",
    "Patch",
    "Preview",
    "Progress",
    "Results",
    "RunComparison",
    "RunOptions",
    "SandboxError",
    "Scan",
    "Screen",
    "ScreenOptions",
    "Study",
    "StudyOptions",
    "TaskAudit",
    "TrialResult",
    "Understood",
    "UsageError",
    "audit",
    "cache_clean",
    "cache_list",
    "cases",
    "check_freeze",
    "compare",
    "doctor",
    "dupes",
    "explain",
    "freeze",
    "gym_audit",
    "gym_patch",
    "gym_run",
    "init",
    "preview",
    "regrade",
    "report",
    "results",
    "resume",
    "run",
    "scan",
    "screen",
    "spec",
    "study",
]

Paths = str | Path | Iterable[str | Path]


def run(paths: Paths, options: RunOptions | None = None, on_progress: OnProgress | None = None) -> Results:
    """Run an agent on the tasks under some paths."""
    options = (options or RunOptions()).located()
    job = creating.create_run(_listed(paths), options, filter_by(options.audit, options.exclude_on))
    return finishing.finish_run(job, on_progress)


def audit(paths: Paths, options: AuditOptions | None = None, on_progress: OnProgress | None = None) -> Audit:
    """Give a verdict on each task under some paths."""
    job = audit_jobs.create_audit(_listed(paths), (options or AuditOptions()).located())
    return audit_jobs.finish_audit(job, on_progress)


def resume(job: str | Path, on_progress: OnProgress | None = None) -> Results | Audit | Study:
    """Run what a job has not finished, and again what a provider or benchvet spoiled."""
    if studies.is_study(job):
        return _finish_study(job, on_progress)
    opened = Job.open(job)
    notes, is_run = resuming.review(opened), opened.plan.kind == "run"
    if opened.plan.is_gym:
        from benchvet.gyms import jobs

        return (jobs.finish_run if is_run else jobs.finish_audit)(opened, on_progress)
    finished = (finishing.finish_run if is_run else audit_jobs.finish_audit)(opened, on_progress)
    return finished.changed(notes=[*finished.notes, *notes])


def regrade(job: str | Path, options: RunOptions | None = None, on_progress: OnProgress | None = None) -> Results:
    """Grade a run's end states with today's tests, as a new job. What `options` sets overrides the run's own."""
    return finishing.finish_run(creating.create_regrade(Job.open(job), options or RunOptions()), on_progress)


def results(
    jobs: Paths,
    k: Sequence[int] = (),
    *,
    timeouts: Timeouts | None = None,
    audit: str | Path | None = None,
    exclude_on: Sequence[str] = (),
    cutoff: date | str | None = None,
    dates: str | Path | None = None,
    reward_key: str | None = None,
) -> Results:
    """The trials of stored runs, ours or Harbor's or BenchFlow's, finished or not, with their statistics."""
    if dates and not cutoff:
        raise UsageError("--dates needs --cutoff")
    runs = [open_run(folder, reward_key) for folder in dict.fromkeys(map(os.path.abspath, _listed(jobs)))]
    found = Results.of(runs, k, timeouts, filter_by(audit, exclude_on))
    if not cutoff:
        return found
    day = parse_date(str(cutoff), "--cutoff")
    return found.changed(cutoff=compare_around(found.counted(), day, dates, found.timeouts))


def compare(
    a: str | Path,
    b: str | Path,
    *,
    labels: tuple[str | None, str | None] = (None, None),
    timeouts: Timeouts | None = None,
    audit: str | Path | None = None,
    exclude_on: Sequence[str] = (),
    reward_key: str | None = None,
) -> RunComparison | AuditChanges:
    """What changed from A to B, for two runs or two audits. `labels` choose among a run's agents and arms."""
    if is_audit(a) != is_audit(b):
        raise UsageError("compare takes two runs or two audits, not one of each")
    if is_audit(a):
        return compare_audits(Audit.open(a).tasks, Audit.open(b).tasks)
    first, second = (
        results(job, timeouts=timeouts, audit=audit, exclude_on=exclude_on, reward_key=reward_key) for job in (a, b)
    )
    return compare_runs(Side(results=first, label=labels[0]), Side(results=second, label=labels[1]))


def report(subject: str | Path | Audit | Results, output: str | Path | None = None, format: str | None = None) -> Path:
    """Write an audit or a run as HTML, Markdown, SARIF or TSV. By default into its own folder, if that is ours."""
    from benchvet.report import formats

    if isinstance(subject, str | Path):
        subject = Audit.open(subject) if is_audit(subject) else results(subject)
    name = formats.format_for(format, output)
    default = Path(subject.job if is_job(subject.job) else ".", f"report{formats.suffix_of(name)}")
    return write_file(output or default, formats.render(subject, name))


def scan(
    paths: Paths,
    *,
    tasks: Paths = (),
    patterns: str | Path | None = None,
    regrade: bool = True,
    self_test: bool = False,
) -> Scan:
    """Find shortcuts in the trajectories under some paths."""
    own = Patterns.read(patterns) if patterns else Patterns()
    return scan_paths(_listed(paths), _listed(tasks), own, regrade=regrade, test=self_test)


def dupes(paths: Paths, threshold: float = THRESHOLD) -> Duplicates:
    """Find tasks that ask nearly the same, within one benchmark or across several."""
    return find_duplicates(_listed(paths), threshold)


def gym_audit(paths: Paths, options: GymAuditOptions | None = None, on_progress: OnProgress | None = None) -> Audit:
    """Give a verdict on each of a gym's tasks."""
    from benchvet.gyms import jobs

    return jobs.audit(_listed(paths), (options or GymAuditOptions()).located(), on_progress)


def gym_run(paths: Paths, options: GymRunOptions, on_progress: OnProgress | None = None) -> Results:
    """Run a model, nop or a replay on a gym's tasks."""
    from benchvet.gyms import jobs

    return jobs.run(_listed(paths), options.located(), filter_by(options.audit, options.exclude_on), on_progress)


def gym_patch(paths: Paths, output: str | Path, options: GymPatchOptions | None = None) -> Patch:
    """Write repaired copies of a gym's tasks into a new folder."""
    from benchvet.gyms.repairs.patching import patch

    return patch(_listed(paths), Path(output), (options or GymPatchOptions()).located())


def init(name: str | Path, layout: str = "harbor") -> Path:
    """Write a small working task, in Harbor's layout or BenchFlow's."""
    return scaffold.write_task(Path(name).expanduser(), layout)


def screen(task: str | Path, options: ScreenOptions) -> Screen:
    """Ask models how they would solve a task, or an idea in a text file, and say whose plan names the trick."""
    return screens.screen(Path(task).expanduser(), options)


def cases(task: str | Path, against: Paths = (), fresh: Paths = (), options: RunOptions | None = None) -> Cases:
    """The matrix of a task's hidden cases by finished solutions: trials, jobs or scripts."""
    return case_matrix(one_task(task), _listed(against), _listed(fresh), (options or RunOptions()).located())


def freeze(task: str | Path, options: StudyOptions | None = None, on_progress: OnProgress | None = None) -> Freeze:
    """Run the controls and, if they hold, write the task's lock file."""
    return freezing.freeze(one_task(task), options or StudyOptions(), on_progress)


def check_freeze(task: str | Path) -> Freeze:
    """Which of a frozen task's files have changed."""
    return freezing.check(one_task(task))


def study(task: str | Path, options: StudyOptions | None = None, on_progress: OnProgress | None = None) -> Study:
    """Run a frozen task by its rules, and write the evidence and a summary."""
    return _finish_study(studies.create_study(one_task(task), options or StudyOptions()), on_progress)


def _finish_study(folder: str | Path, on_progress: OnProgress | None) -> Study:
    from benchvet.report import authoring_blocks, markdown

    found = studies.finish_study(folder, on_progress)
    summary = markdown.document(f"A study of {found.task}", authoring_blocks.study_blocks(found))
    write_file(Path(folder, studies.SUMMARY), summary)
    return found


def preview(paths: Paths, options: Options | GymOptions | None = None) -> Preview:
    """Load the tasks and run nothing."""
    if isinstance(options, GymOptions):
        from benchvet.gyms import jobs

        return jobs.preview(_listed(paths), options)
    options = (options or RunOptions()).located()
    if isinstance(options, AuditOptions):
        return preview_tasks(audit_jobs.tasks_to_audit(_listed(paths), options), options)
    task_filter = None
    if isinstance(options, RunOptions) and (task_filter := filter_by(options.audit, options.exclude_on)):
        task_filter = task_filter.under([options.rules])
    return preview_tasks(select_tasks(_listed(paths), options, task_filter), options)


def spec(path: str | Path) -> Understood:
    """A task's instruction as an audit reads it."""
    return understand(one_task(path))


def explain(code: str) -> Explanation:
    """Why a finding matters, with a bad and a good example."""
    return explain_code(code)


def doctor() -> list[Capability]:
    """What this machine can run."""
    return examine()


def cache_list() -> Cache:
    """The images, agents and datasets that are kept between jobs."""
    return caches.survey()


def cache_clean(keep: str = "0", *, everything: bool = False) -> Cache:
    """Remove the images that no job holds, down to a size. `everything` adds agents and audits to reuse."""
    return caches.clean(Options(cache_limit=keep).cache_limit or 0, everything)


def _listed(paths: Paths) -> list[str | Path]:
    return [paths] if isinstance(paths, str | Path) else list(paths)
