"""Let a task's other trials stand in for the control that an unscored one could not have."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from benchvet.runs.trial_result import TrialResult, outcome_fields
from benchvet.tasks.files import is_other_version
from benchvet.trials.outcome import Cause, Kind, Outcome


def decided(trials: Sequence[TrialResult]) -> list[TrialResult]:
    witnesses = defaultdict(list)
    for trial in trials:
        # A trial that failed for another cause than its tests shows nothing about the verifier.
        if trial.status == "scored" and trial.cause_kind in (None, Kind.TESTS_FAILED):
            witnesses[trial.task].append(trial)
    return [_decided(trial, witnesses[trial.task]) if trial.is_undecided else trial for trial in trials]


def _decided(trial: TrialResult, others: Sequence[TrialResult]) -> TrialResult:
    others = [other for other in others if not is_other_version(other.task_digest, [trial.task_digest])]
    rewards = trial.unscored_rewards
    if trial.cause_kind == Kind.AMBIGUOUS_REWARD:
        references = (other for other in others if other.agent == "oracle" and other.passed)
        if not (reference := next((each for each in references if rewards.keys() <= each.rewards.keys()), None)):
            return trial
        reward = fmean(rewards.values())
        passed = reward >= (reference.reward or 0)
        cause = None if passed else Cause(Kind.TESTS_FAILED, f"the keys of reward.json have a mean of {reward:g}")
        return trial.changed(**outcome_fields(Outcome("scored", reward, cause, passed, rewards, trial.failed_tests)))
    if not others:
        return trial
    fields = outcome_fields(Outcome("scored", rewards.get("reward", 0), None, False, rewards, trial.failed_tests))
    why = f"{trial.cause}; the same verifier works in {others[0].id}, so the agent caused this"
    return trial.changed(**{**fields, "cause": why, "cause_kind": trial.cause_kind})
