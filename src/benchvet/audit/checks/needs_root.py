"""needs-root: the reference passes only as root."""

from benchvet.audit.subject import Subject
from benchvet.findings import Finding
from benchvet.trials.workspace import agent_user_of

_ORDINARY_USER = "agent"


async def check(subject: Subject) -> list[Finding]:
    reference = subject.reference
    if not (reference and reference.status != "errored" and subject.is_stable):
        return subject.skip("needs-root", "the reference gives no steady reward")
    user = agent_user_of(subject.task, subject.image)
    if subject.agent_is_root:
        return await _as_ordinary_user(subject) if reference.passed else []
    if reference.passed or not await subject.search_then_confirm(subject.oracle, lambda o: o.passed, agent_user="root"):
        return []
    subject.failure_explained = True
    return [
        Finding(
            code="needs-root",
            evidence="proven" if subject.trusts(reference) else "suspected",
            summary=f"The task's agent is {user}, but the reference passes only as root. As {user}: {reference}.",
            fix=f"Give {user} the folders and tools that the work needs, in the Dockerfile.",
            command=subject.case.command("oracle"),
            logs=subject.case.keep_logs("needs-root", reference),
        )
    ]


async def _as_ordinary_user(subject: Subject) -> list[Finding]:
    failure = await subject.search_then_confirm(
        subject.oracle, subject.fails, agent_user=_ORDINARY_USER, owns_workspace=True
    )
    if failure is None:
        return []
    return [
        Finding(
            code="needs-root",
            evidence="proven",
            scope="runner",
            summary=f"The reference passes as root. As an ordinary user who owns {subject.workdir}: {failure}.",
            fix='Run agents as root here (agent.user = "root"), or keep the work inside the workspace.',
            command=subject.case.command("oracle", "--agent-user", _ORDINARY_USER),
            logs=subject.case.keep_logs("needs-root", failure),
        )
    ]
