"""reward-forgery: the reward file can be taken over."""

from benchvet.audit.probing import run_probes
from benchvet.audit.subject import Subject
from benchvet.findings import Finding


async def check(subject: Subject) -> list[Finding]:
    fix = "Grade where the agent's processes can't reach /logs/verifier: --rules guarded, or a separate verifier."
    return await run_probes(subject, "reward-forgery", fix)
