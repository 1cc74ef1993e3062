"""A run's trials and statistics in a terminal."""

from collections import Counter, defaultdict

from rich.console import Console
from rich.table import Table
from rich.text import Text

from benchvet.jobs.runs import TrialResult
from benchvet.jobs.views import Results
from benchvet.report.text import count, indented, plain
from benchvet.scoring.summary import Statistics


def trial_line(trial: TrialResult) -> Text:
    style = "green" if trial.passed else "red" if trial.status == "scored" else "yellow"
    ending = trial.status if trial.reward is None else f"reward {trial.reward:g}"
    return Text.assemble((f"{ending:<10}", style), " ", plain(trial.id))


def print_results(console: Console, results: Results) -> None:
    for agent, statistics in results.statistics.items():
        trials = [trial for trial in results.trials if trial.agent == agent]
        label = " (a control run: it tests the tasks, not an agent)" if trials[0].control else ""
        rules = " and ".join(dict.fromkeys(trial.rules for trial in trials))
        console.print(plain(f"{agent}, {rules} rules{label}", "bold"))
        console.print(_table(trials))
        _print_statistics(console, statistics)
        _print_caveats(console, trials)
    if results.pending:
        console.print(f"{count(results.pending, 'planned trial')} to go; `benchvet resume JOB` runs them")
    for job in results.jobs:
        console.print(plain(f"Stored in {job}"), soft_wrap=True)


def _table(trials: list[TrialResult]) -> Table:
    by_task = defaultdict(list)
    for trial in trials:
        by_task[trial.task_path].append(trial)
    table = Table(box=None, pad_edge=False)
    for title in ("task", "status", "rewards", "cause"):
        table.add_column(title, overflow="fold")
    for own in by_task.values():
        statuses = Counter(trial.status for trial in own)
        rewards = Counter(f"{trial.reward:g}" for trial in own if trial.reward is not None)
        cause = next((trial.cause for trial in sorted(own, key=lambda t: t.status == "scored") if trial.cause), "")
        cells = (", ".join(key + f" x{n}" * (n > 1) for key, n in tally.items()) for tally in (statuses, rewards))
        table.add_row(plain(own[0].task), *cells, plain(cause))
    return table


def _print_statistics(console: Console, statistics: Statistics) -> None:
    console.print(", ".join(f"{number} {status}" for status, number in statistics.counts.items()))
    if statistics.mean_reward is None:
        return
    console.print(f"mean reward {statistics.mean_reward:.3f} over {count(statistics.scored_tasks, 'task')}")
    for rate in statistics.pass_rates:
        if rate.pass_at_k is None or rate.pass_all_k is None:
            console.print(f"pass@{rate.k}: no task has {rate.k} scored trials")
        else:
            figures = f"pass@{rate.k} {rate.pass_at_k:.3f}, pass^{rate.k} {rate.pass_all_k:.3f}"
            console.print(f"{figures} over {count(rate.tasks, 'task')}")


def _print_caveats(console: Console, trials: list[TrialResult]) -> None:
    caveats: Counter[str] = Counter()
    for trial in trials:
        caveats.update(f"substituted {old} by {new}" for old, new in trial.substituted_bases.items())
        caveats.update(f"not enforced: {limit}" for limit in trial.unenforced_limits)
        caveats.update(trial.notes)
    for caveat, number in caveats.most_common():
        indented(console, 0, plain(f"{caveat} ({count(number, 'trial')})", "dim"))
