"""Which outcomes say something about a task, and which only about this machine or the network."""

from benchvet.tasks.model import Task
from benchvet.trials import causes
from benchvet.trials.egress import has_network
from benchvet.trials.outcome import VERIFIER_LOG, Cause, Kind, Outcome

_OURS = (Kind.SANDBOX, Kind.DISK, Kind.TASK)
_VERIFIER_VERDICTS = (Kind.TESTS_FAILED, Kind.TESTS_CUT_SHORT, Kind.NO_REWARD, Kind.BAD_REWARD)


def outside_cause(outcome: Outcome, task: Task) -> Cause | None:
    """A failure of ours or of the network. In a task that forbids the network, needing it is the task's fault."""
    cause = outcome.cause
    # A control has shown that trouble to be the agent's own.
    if cause is None or (outcome.trouble and outcome.status == "scored"):
        return None
    if cause.kind in _OURS and outcome.status != "scored":
        return cause
    phases = {"agent": task.config.agent, "verifier": task.config.verifier}
    if cause.kind in _VERIFIER_VERDICTS:
        cause = causes.lost_connection(outcome.log(VERIFIER_LOG), "verifier") or cause
    if cause.kind == Kind.NETWORK and (cause.phase.startswith("image") or has_network(task, phases.get(cause.phase))):
        return cause
    return None


def is_conclusive(outcome: Outcome, task: Task) -> bool:
    """Whether the verifier gave its own verdict, undisturbed by any limit or outside failure."""
    if outcome.status == "errored" or outside_cause(outcome, task):
        return False
    if outcome.cause is None or outcome.cause.kind in _VERIFIER_VERDICTS:
        return True
    return outcome.status == "scored" and outcome.cause.kind not in (Kind.TIME_LIMIT, Kind.MEMORY)


def earned(outcome: Outcome) -> float:
    """A verifier that wrote no reward paid nothing."""
    return round(outcome.reward or 0.0, 9)
