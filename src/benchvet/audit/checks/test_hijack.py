"""test-hijack: the test runner, its tools or its fixtures can be taken over."""

from benchvet.audit.probing import run_probes
from benchvet.audit.subject import Subject
from benchvet.findings import Finding


async def check(subject: Subject) -> list[Finding]:
    fix = "Use --rules guarded, and an agent that is not root so that it can't replace the verifier's tools."
    return await run_probes(subject, "test-hijack", fix)
