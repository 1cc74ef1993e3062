"""What there is to say about runs."""

from collections import Counter
from collections.abc import Iterator, Sequence

from benchvet.options.run import Timeouts
from benchvet.report.blocks import Block, count, names, percent, points
from benchvet.results.comparison import RunComparison
from benchvet.results.cutoff import Cutoff
from benchvet.results.pairing import Pairing
from benchvet.results.summary import Statistics
from benchvet.results.views import Results, Screened, grouped
from benchvet.runs.trial_result import TrialResult

_TIMEOUTS: dict[Timeouts, str] = {"count": "counted", "exclude": "excluded"}


def run_blocks(results: Results, *, with_tasks: bool = True) -> Iterator[Block]:
    for label, trials in grouped(results.trials, lambda trial: trial.label).items():
        statistics = results.statistics[label]
        control = " (a control run: it tests the tasks, not an agent)" * trials[0].control
        title = f"{label}, {' and '.join(dict.fromkeys(trial.rules for trial in trials))} rules{control}"
        lines = [*_statistics(statistics, results.timeouts), *_beside(results.audit, label), *_caveats(trials)]
        yield Block(title, lines, ("task", "status", "rewards", "cause"), _task_rows(trials) if with_tasks else ())
        groups = {"category": statistics.by_category, "difficulty": statistics.by_difficulty}
        for kind, rates in groups.items():
            if len(rates) > 1:
                yield Block("", (), (kind, "pass rate"), [(name, percent(rate)) for name, rate in rates.items()])
    for player, pairing in results.skill_comparisons.items():
        yield Block(f"What skills add for {player}", _pairing(pairing, "without skills", "with skills"))
    if results.audit:
        yield Block(
            f"Left out by the audit {results.audit.audit}", (), ("task", "cause"), [*results.audit.left_out.items()]
        )
    if results.cutoff:
        yield _cutoff(results.cutoff)
    yield Block("", list(_closing(results)))


def _task_rows(trials: Sequence[TrialResult]) -> list[Sequence[str]]:
    rows: list[Sequence[str]] = []
    for own in grouped(trials, lambda trial: trial.task_path).values():
        statuses = Counter(trial.status + " (timed out)" * trial.agent_timed_out for trial in own)
        rewards = Counter(f"{trial.reward:g}" for trial in own if trial.reward is not None)
        cause = next((trial.cause for trial in sorted(own, key=lambda t: t.status == "scored") if trial.cause), "")
        cells = (", ".join(key + f" x{n}" * (n > 1) for key, n in tally.items()) for tally in (statuses, rewards))
        rows.append((own[0].task, *cells, cause))
    return rows


def _interval(bounds: tuple[float | None, float | None] | None) -> str:
    return f" (95%: {bounds[0]:.3f} to {bounds[1]:.3f})" if bounds and bounds[0] is not None else ""


def _statistics(statistics: Statistics, timeouts: Timeouts) -> Iterator[str]:
    yield ", ".join(f"{number} {status}" for status, number in statistics.counts.items())
    if statistics.exclusions:
        yield "in no rate: " + ", ".join(f"{number} {kind}" for kind, number in statistics.exclusions.items())
    if statistics.pass_rate:
        yield f"pass rate {percent(statistics.pass_rate)}, from {count(statistics.counted_trials, 'trial')}"
    if statistics.exclusions:
        yield f"with the trials in no rate as failures: {percent(statistics.pass_rate_with_left_out)}"
    if statistics.timed_out:
        other: Timeouts = "exclude" if timeouts == "count" else "count"
        beside = f"if {_TIMEOUTS[other]}: {percent(statistics.pass_rate_by_timeouts[other])}"
        yield f"{count(statistics.timed_out, 'timed-out trial')} {_TIMEOUTS[timeouts]}; {beside}"
    if cheated := statistics.passes_by_shortcut:
        yield f"passed by a proven shortcut: {names(cheated)}"
        yield f"with those passes as failures: {percent(statistics.pass_rate_without_shortcuts)}"
    if statistics.mean_reward is not None:
        tasks = count(statistics.scored_tasks, "task")
        yield f"mean reward {statistics.mean_reward:.3f} over {tasks}{_interval(statistics.mean_reward_interval)}"
    if statistics.mean_rewards.keys() - {"reward"}:
        yield "mean by key: " + names([f"{key} {mean:.3f}" for key, mean in statistics.mean_rewards.items()], 30)
    for rate in statistics.pass_rates if statistics.pass_rate else ():
        if rate.pass_at_k is None or rate.pass_all_k is None:
            yield f"pass@{rate.k}: no task has {rate.k} scored trials"
        elif rate.k > 1:
            some = f"pass@{rate.k} {rate.pass_at_k:.3f}{_interval(rate.pass_at_k_interval)}"
            every = f"pass^{rate.k} {rate.pass_all_k:.3f}{_interval(rate.pass_all_k_interval)}"
            yield f"{some}, {every} over {count(rate.tasks, 'task')}"
    if usage := statistics.usage:
        yield f"tokens: {usage.input_tokens:,} in ({usage.cached_tokens:,} cached), {usage.output_tokens:,} out"
    if statistics.trials_that_used_skills is not None:
        total = count(sum(statistics.counts.values()), "trial")
        yield f"the agent used a skill in {statistics.trials_that_used_skills} of {total}"


def _beside(audit: Screened | None, label: str) -> Iterator[str]:
    if audit:
        yield f"raw, over every task that was run: {percent(audit.raw.get(label))}"
        yield f"clear tasks alone: {percent(audit.clear_only.get(label))}"
        if label in audit.needs_root_only:
            yield f"apart, as they need root ({names(audit.needs_root)}): {percent(audit.needs_root_only[label])}"


def _caveats(trials: Sequence[TrialResult]) -> list[str]:
    caveats = [f"substituted {old} by {new}" for trial in trials for old, new in trial.substituted_bases.items()]
    caveats += [f"not enforced: {limit}" for trial in trials for limit in trial.unenforced_limits]
    caveats += [f"scan: {code}, {evidence}" for trial in trials for code, evidence in trial.shortcuts.items()]
    caveats += [note for trial in trials for note in trial.notes]
    return [f"{caveat} ({count(number, 'trial')})" for caveat, number in Counter(caveats).most_common()]


def _difference(pairing: Pairing, a: str, b: str) -> list[str]:
    lines = [f"difference {points(pairing.difference)}", f"{a}: {percent(pairing.a)}", f"{b}: {percent(pairing.b)}"]
    if pairing.difference_with_left_out != pairing.difference:
        lines.append(f"with the trials in no rate as failures: {points(pairing.difference_with_left_out)}")
    return lines


def _pairing(pairing: Pairing, a: str, b: str) -> list[str]:
    lines = _difference(pairing, a, b)
    lists = {"better": pairing.gained, "worse": pairing.lost, "not counted on both sides": pairing.unpaired}
    return lines + [f"{what}: {names(tasks, 50)}" for what, tasks in lists.items() if tasks]


def _cutoff(cutoff: Cutoff) -> Block:
    lines = []
    for label, gap in cutoff.gaps.items():
        lines += [f"{label}, up to then: {percent(gap.before)}", f"{label}, after: {percent(gap.after)}"]
        lines += [f"{label}, after less before: {points(gap.difference)}"] * bool(gap.difference)
    lines += [f"{count(len(cutoff.undated), 'task')} with no date: {names(cutoff.undated)}"] * bool(cutoff.undated)
    return Block(f"Tasks published before and after {cutoff.day}", [*lines, cutoff.caveat])


def _closing(results: Results) -> Iterator[str]:
    settings = dict(results.settings)
    if not any(trial.model for trial in results.trials):
        settings = {name: settings[name] for name in ("resource_limits", "compose", "reward_key") if name in settings}
    shown = {**settings, "timeouts": results.timeouts}
    yield "Settings: " + ", ".join(f"{name.replace('_', '-')} {value}" for name, value in shown.items())
    yield from results.notes
    if results.spoiled:
        yield f"{count(len(results.spoiled), 'spoiled attempt')} kept in spoiled/, and in no rate"
    if results.stopped:
        yield f"The job was stopped: {results.stopped}"
    spoiled = sum(trial.is_spoiled for trial in results.trials if results.settings)
    if results.pending or spoiled:
        to_do = [f"{count(results.pending, 'planned trial')} to go"] * bool(results.pending)
        to_do += [f"{count(spoiled, 'trial')} spoiled by a provider or by benchvet"] * bool(spoiled)
        yield f"{' and '.join(to_do)}; `benchvet resume JOB` runs them"
    yield from (f"Stored in {job}" for job in results.jobs)


def comparison_blocks(comparison: RunComparison) -> Iterator[Block]:
    a, b = f"A, {comparison.a_label} in {comparison.a_job}", f"B, {comparison.b_label} in {comparison.b_job}"
    yield Block(f"B less A, with timed-out trials {_TIMEOUTS[comparison.timeouts]}", _difference(comparison, a, b))
    flipped = [(pair.task, f"{pair.a:.0%}", f"{pair.b:.0%}") for pair in comparison.pairs if pair.a != pair.b]
    yield Block("Tasks that flipped", (), ("task", "A", "B"), flipped)
    yield Block("Left out of both", (), ("task", "cause"), [*comparison.left_out.items()])
    unpaired = [f"not counted on both sides: {names(comparison.unpaired, 50)}"] * bool(comparison.unpaired)
    yield Block("", [*unpaired, *comparison.notes])
