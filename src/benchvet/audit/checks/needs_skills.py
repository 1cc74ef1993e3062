"""needs-skills: the reference fails without the task's skills."""

from benchvet.audit.materials import gather_materials
from benchvet.audit.subject import Subject
from benchvet.findings import Finding
from benchvet.sandbox.protocol import Sandbox


async def check(subject: Subject) -> list[Finding]:
    if not subject.task.skills_dir:
        return []
    if not subject.is_solved:
        return subject.skip("needs-skills", "the reference does not pass steadily with them")
    copies = (await subject.shared(gather_materials)).skills

    async def remove_skills(sandbox: Sandbox) -> None:
        await sandbox.remove(copies)

    failure = copies and await subject.search_then_confirm(subject.oracle, subject.fails, before_start=(remove_skills,))
    if not failure:
        return []
    return [
        Finding(
            code="needs-skills",
            # An agent may still solve it another way.
            evidence="suspected",
            summary=f"Nothing shows that the task can be solved without its skills. With them removed: {failure}.",
            fix="Copy what the solution and the tests import from the skills into solution/ and tests/.",
            logs=subject.case.keep_logs("needs-skills", failure),
        )
    ]
