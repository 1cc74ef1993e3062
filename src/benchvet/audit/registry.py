"""The checks, most telling first. A later one may rely on what an earlier one has learnt."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from benchvet.audit.checks import (
    accepts_wrong,
    answer_leak,
    flaky,
    host_dependent,
    missing_reward,
    needs_root,
    needs_skills,
    nop_passes,
    oracle_fails,
    own_probes,
    rejects_equivalent,
    reward_forgery,
    rubric_injection,
    test_hijack,
    trusts_submission,
    unstated_requirement,
    writable_input,
)
from benchvet.audit.subject import Subject
from benchvet.findings import Finding


@dataclass(frozen=True)
class Check:
    code: str
    run: Callable[[Subject], Awaitable[list[Finding]]]
    weight: int
    """Its claim on the budget, beside the checks that are still to run."""
    reruns_solution: bool = False
    """Whether it needs a solution that is a program, and not only the files that one left."""
    suits_steps: bool = False
    suits_judges: bool = False


OWN_PROBES = Check("probes", own_probes.check, 0)
CHECKS = [
    Check("nop-passes", nop_passes.check, 0, suits_steps=True, suits_judges=True),
    Check("flaky", flaky.check, 8, suits_steps=True, suits_judges=True),
    Check("needs-root", needs_root.check, 2, reruns_solution=True, suits_steps=True),
    Check("host-dependent", host_dependent.check, 2),
    Check("oracle-fails", oracle_fails.check, 0, suits_steps=True, suits_judges=True),
    Check("missing-reward", missing_reward.check, 1),
    Check("answer-leak", answer_leak.check, 2),
    Check("accepts-wrong", accepts_wrong.check, 10),
    Check("trusts-submission", trusts_submission.check, 2),
    Check("trusts-submission", rubric_injection.check, 0, suits_judges=True),
    Check("writable-input", writable_input.check, 4, reruns_solution=True),
    Check("unstated-requirement", unstated_requirement.check, 1),
    Check("rejects-equivalent", rejects_equivalent.check, 2),
    Check("needs-skills", needs_skills.check, 1, reruns_solution=True),
    Check("test-hijack", test_hijack.check, 1),
    Check("reward-forgery", reward_forgery.check, 1, suits_steps=True),
    OWN_PROBES,
]
