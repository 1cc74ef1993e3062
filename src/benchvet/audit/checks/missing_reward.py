"""missing-reward: the verifier writes no usable reward for a wrong answer."""

from benchvet.agents.scripted import nop
from benchvet.audit.answer import study_answer
from benchvet.audit.proving import prove
from benchvet.audit.subject import Subject
from benchvet.findings import Finding
from benchvet.trials.outcome import Kind, Outcome
from benchvet.variants.values import JUNK

CODE = "missing-reward"
_FIX = "Write 0 to /logs/verifier/reward.txt before the tests run, and the real reward after them."
_MOST_FILES = 4


def _lacks_a_reward(outcome: Outcome) -> bool:
    return outcome.trouble in (Kind.NO_REWARD, Kind.BAD_REWARD)


async def check(subject: Subject) -> list[Finding]:
    if not subject.is_solved:
        return subject.skip(CODE, "the reference does not pass steadily")
    if _lacks_a_reward(subject.nop) and _lacks_a_reward(outcome := await subject.confirm(nop)):
        finding = Finding(
            code=CODE,
            evidence="proven",
            summary=f"Doing nothing gets no reward, not even 0: {outcome.cause}.",
            fix=_FIX,
            command=subject.case.command("nop"),
            logs=subject.case.keep_logs("nop", outcome),
        )
        return [finding]
    answer = await subject.shared(study_answer)
    for output in answer.requested[:_MOST_FILES] if answer else ():
        assert answer
        edits = {output.path: f"{JUNK}\n".encode()}
        if _lacks_a_reward(outcome := await answer.ask(edits)):
            summary = f"With nonsense in {output.path} there is no reward, not even 0: {outcome.cause}."
            finding = Finding(code=CODE, evidence="proven", summary=summary, fix=_FIX)
            script = answer.script(f"The solution, with nonsense in {output.path}.", edits)
            return [await prove(subject, finding, script, _lacks_a_reward)]
    return []
