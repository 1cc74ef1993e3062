"""The checks, in the order in which they run. A later one may rely on what an earlier one has learnt."""

from collections.abc import Awaitable, Callable

from benchvet.audit.checks import flaky, host_dependent, needs_root, needs_skills, nop_passes, oracle_fails
from benchvet.audit.subject import Subject
from benchvet.findings import Finding

Check = Callable[[Subject], Awaitable[list[Finding]]]

CHECKS: dict[str, Check] = {
    "nop-passes": nop_passes.check,
    "flaky": flaky.check,
    "needs-root": needs_root.check,
    "host-dependent": host_dependent.check,
    "oracle-fails": oracle_fails.check,
    "needs-skills": needs_skills.check,
}
