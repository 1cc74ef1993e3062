"""Run the reference and nop, and learn whether the reward is steady and whether warm grading can be trusted."""

import math
from collections import Counter
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace

from benchvet.agents.scripted import nop
from benchvet.audit.engine.asker import NOT_ASKED, Asker
from benchvet.audit.engine.blame import earned, outside_cause
from benchvet.audit.engine.budget import Rank
from benchvet.audit.evidence.work import Work, read_work
from benchvet.audit.results import Control, Repeatability
from benchvet.parallel import together
from benchvet.results.rates import failure_rate_bound
from benchvet.sandbox.protocol import Image, Sandbox
from benchvet.trials.conditions import Rules
from benchvet.trials.outcome import Kind, Outcome

QUIET_REPEATS = 12
_SHARE_FOR_REPEATS = 0.15
_SHARE_OF_SLOW_SOLVES, _SECONDS_OF_A_QUICK_SOLVE = 3 / 8, 0.5
_SECONDS_WORTH_A_FORECAST = 5
_TRIALS_OUTSIDE_THE_BUDGET = 6


@dataclass(frozen=True)
class Controls:
    by_rules: dict[str, dict[str, Control]]
    repeats: list[Outcome]
    """Every trial of the reference in which the verifier gave its own verdict."""
    solves: int
    """How often the reference was run to the same work, or graded."""
    repeats_left_out: int
    undisturbed_failure: Outcome | None
    """An ordinary trial of the reference that earned less than another, while nothing else of ours was running."""
    is_stable: bool
    is_solved: bool
    """Whether the reference passes every time, so that a change in reward has a cause."""
    doubt: str | None
    """Why the controls alone keep the task from being clear."""

    @property
    def rewards(self) -> Counter[float]:
        return Counter(map(earned, self.repeats))

    @property
    def repeatability(self) -> Repeatability | None:
        if not self.repeats:
            return None
        trials, failures = len(self.repeats), sum(not outcome.passed for outcome in self.repeats)
        bound = round(failure_rate_bound(trials, failures), 4)
        return Repeatability(
            trials=trials,
            failures=failures,
            failure_rate_bound=bound,
            solves=self.solves,
            solve_failure_rate_bound=round(failure_rate_bound(self.solves, min(failures, self.solves)), 4),
        )


@dataclass
class ControlTrials:
    """Each step leaves `asker` knowing more."""

    asker: Asker
    cleanup: AsyncExitStack
    works: list[Work] = field(default_factory=list)
    """Of the first trial of the reference, and of the one that `snapshot` was taken from."""
    snapshot: Image | None = None
    _ordinary: list[Outcome] = field(default_factory=list)
    _warm: list[Outcome] = field(default_factory=list)
    _of_forks: list[Outcome] = field(default_factory=list)
    _ungraded_solves: int = 0
    _left_out: int = 0
    _failure: Outcome | None = None
    _is_stable: bool = True

    async def run(self) -> Controls:
        if self.asker.keeps_installs:
            async with self.asker.budget.turn(Rank.NEEDED):
                await self.asker.warmer.use_kept_installs(self.asker.conditions, self.asker.untouched)
        await together([self._run_reference(), self._run_nop()])
        self._forecast()
        if self.asker.trusts(self.asker.reference or self.asker.nop):
            await self._try_warm_grading()
        if self.asker.reference and self.asker.trusts(self.asker.reference) and self.asker.case.options.wants("flaky"):
            await self._repeat()
        reference = self.asker.reference
        is_solved = bool(reference and reference.passed and self._is_stable)
        by_rules = await self._by_rules(is_solved)
        doubt = _doubt(self.asker)
        solves = self._ungraded_solves + sum(map(self.asker.trusts, [*self._ordinary, *self._warm]))
        return Controls(
            by_rules, self._repeats, solves, self._left_out, self._failure, self._is_stable, is_solved, doubt
        )

    def _forecast(self) -> None:
        asker = self.asker
        timings = (asker.reference or asker.nop).timings
        grading, budget = timings.get("verifier", 0), asker.case.options.budget
        if grading >= _SECONDS_WORTH_A_FORECAST:
            most = budget + _TRIALS_OUTSIDE_THE_BUDGET * sum(timings.values())
            asker.case.forecast(
                f"a grading takes {grading:.0f} s, so expect up to {math.ceil(most / 60)} more minutes, "
                "and a trial for each finding"
            )

    @property
    def _repeats(self) -> list[Outcome]:
        return list(filter(self.asker.trusts, [*self._ordinary, *self._warm, *self._of_forks]))

    def _count(self, *outcomes: Outcome) -> None:
        self._ordinary += outcomes
        best = max(self._ordinary, key=lambda outcome: (earned(outcome), self.asker.trusts(outcome)), default=None)
        self.asker = replace(self.asker, reference=best)

    async def _keep_work(self, sandbox: Sandbox) -> None:
        self.works.append(await read_work(self.asker, sandbox))

    async def _keep_snapshot(self, sandbox: Sandbox) -> None:
        self.snapshot = await sandbox.snapshot()
        self.cleanup.push_async_callback(self.asker.case.context.backend.discard, self.snapshot)

    async def _run_reference(self) -> None:
        asker = self.asker
        if not asker.solution:
            return
        hooks = (self._keep_work,)
        outcome = await asker.confirm(asker.oracle, before_grading=hooks, keeps_installs=asker.keeps_installs)
        if outcome.installs == "kept" and not outcome.passed:
            self.works.clear()
            outcome = await asker.confirm(asker.oracle, before_grading=hooks)
        outside = outside_cause(outcome, asker.task)
        if not outcome.passed and not (outcome.status == "unscored" and outside):
            # A download may have hiccupped, or our own load may have run out the clock or failed a test of speed.
            if asker.trusts(outcome):
                self._count(outcome)
            self.works.clear()
            outcome = await asker.confirm(asker.oracle, alone=outside is None, before_grading=(self._keep_work,))
            self.asker = replace(self.asker, fails_under_load=outside is None and outcome.passed)
        self._count(outcome)

    async def _run_nop(self) -> None:
        async with self.asker.budget.turn(Rank.NEEDED):
            self.asker.log.questions += 1
            outcome = self.asker.log.record(await self.asker.warmer.warm_up(self.asker.conditions))
            await self.asker.warmer.add_the_solutions_installs(self.asker.conditions)
        self.asker = replace(self.asker, nop=outcome)

    async def _solve_for_forks(self, asker: Asker) -> Outcome:
        return await asker.search(asker.oracle, optional=False, before_grading=(self._keep_work, self._keep_snapshot))

    async def _try_warm_grading(self) -> None:
        reference = self.asker.reference
        full_keys = frozenset(reference.rewards if reference and reference.passed else ())
        self.asker = replace(self.asker, conditions=replace(self.asker.conditions, full_keys=full_keys))
        while self.asker.warmer.warm_image and self.asker.trusts(self.asker.nop):
            warm = replace(self.asker, is_warm=True)
            again = await together([warm.search(nop), *([self._solve_for_forks(warm)] if reference else [])])
            if all(map(_agree, (self.asker.nop, reference), again)):
                self.asker, self._warm = warm, again[1:]
                return
            # Installing may be what the task asks for.
            if not self.asker.warmer.drop_the_solutions_installs():
                self.asker.log.notes.append("warm grading gave another result, so every question was graded cold")
                break
        if reference and reference.passed:
            self._count(await self._solve_for_forks(self.asker))

    async def _repeat(self) -> None:
        asker, options = self.asker, self.asker.case.options
        asker.budget.allow(options.budget * _SHARE_FOR_REPEATS)
        more = options.trials - len(self._ordinary) - len(self._warm)
        if is_on_forks := more > 0 and await self._solves_alike():
            outcomes = await together(asker.search(nop, fork=self.snapshot) for _ in range(more))
            # A fork may lack something that is no file.
            is_on_forks = any(outcome.passed for outcome in outcomes)
        if not is_on_forks:
            outcomes = await together(asker.search(asker.oracle) for _ in range(more))
        repeats = [outcome for outcome in outcomes if outcome is not NOT_ASKED]
        self._left_out = len(outcomes) - len(repeats)
        if is_on_forks:
            self._of_forks += repeats
        elif asker.is_warm:
            self._warm += repeats
        else:
            self._count(*repeats)
        if lost := [outcome for outcome in repeats if not asker.trusts(outcome)]:
            asker.log.notes.append(f"{len(lost)} repeats of the reference are not counted, such as: {lost[0]}")
        if len(set(map(earned, self._repeats))) > 1:
            await self._repeat_alone()

    async def _solves_alike(self) -> bool:
        """Whether each run of the reference leaves the same files and no process, so that one can stand for all."""
        asker, works = self.asker, list(self.works)
        if not (asker.reference and self.snapshot) or asker.reference.left_processes or not _are_alike(works):
            return False

        async def compare(sandbox: Sandbox) -> None:
            works.append(await read_work(asker, sandbox))

        is_quick = asker.reference.timings.get("agent", 0) < _SECONDS_OF_A_QUICK_SOLVE
        more = math.ceil(asker.case.options.trials * (1 if is_quick else _SHARE_OF_SLOW_SOLVES)) - len(works)
        runs = await together(asker.search(asker.oracle, graded=False, before_grading=(compare,)) for _ in range(more))
        runs = [run for run in runs if run is not NOT_ASKED]
        if not _are_alike(works) or any(run.agent_exit_code != asker.reference.agent_exit_code for run in runs):
            return False
        self._ungraded_solves = len(runs)
        return True

    async def _repeat_alone(self) -> None:
        quiet: list[Outcome] = []
        while len(quiet) < QUIET_REPEATS and not self._failure:
            quiet.append(await self.asker.confirm(self.asker.oracle, alone=True))
            self._count(quiet[-1])
            self._failure = next(filter(self.asker.fails, quiet), None)
        self._is_stable = not self._failure and all(outcome.passed for outcome in quiet)
        self.asker = replace(self.asker, fails_under_load=not self._failure)

    async def _by_rules(self, is_solved: bool) -> dict[str, dict[str, Control]]:
        """Also tries the other set of rules, since a task may be sound under only one."""
        asker = self.asker
        own = {"nop": asker.nop} | ({"oracle": asker.reference} if asker.reference else {})
        found = {asker.conditions.rules: own}
        if is_solved:
            other: Rules = "guarded" if asker.conditions.rules == "plain" else "plain"
            agents = (nop, asker.oracle)
            idle, solved = await together(asker.search(agent, rules=other, optional=False) for agent in agents)
            if not asker.matches(solved):
                solved = await asker.confirm(asker.oracle, alone=True, rules=other)
            if not asker.matches(solved):
                asker.log.notes.append(f"under {other} rules the reference ends with {solved}")
            found[other] = {"nop": idle, "oracle": solved}
        for name, outcome in own.items():
            asker.log.keep_logs(name, outcome)
        return {name: {agent: Control.of(outcome) for agent, outcome in runs.items()} for name, runs in found.items()}


def _are_alike(works: list[Work]) -> bool:
    return len(works) > 1 and all(work.leaves_the_same_files(works[0]) for work in works[1:])


def _agree(one: Outcome | None, other: Outcome) -> bool:
    def verdict(outcome: Outcome) -> object:
        return outcome.trouble or outcome.status, earned(outcome), set(outcome.failed_tests)

    return one is not None and verdict(one) == verdict(other)


def _doubt(asker: Asker) -> str | None:
    reference, idle = asker.reference, asker.nop
    if reference and not reference.passed:
        return f"the reference did not pass: {reference}"
    # Once the reference has passed, a verifier that can't finish on an empty workspace simply pays nothing.
    stalled = idle.status == "unscored" and idle.cause and idle.cause.kind in (Kind.TIME_LIMIT, Kind.MISSING_TOOL)
    graded = idle.status == "scored" or asker.trusts(idle) or (stalled and not outside_cause(idle, asker.task))
    if reference is None:
        return "solvability is unchecked: the task has no reference solution" + ("" if graded else f"; nop is {idle}")
    if not graded:
        return f"nop could not be graded: {idle}"
    return f"nop earns {earned(idle):g}" if earned(idle) > 0 else None
