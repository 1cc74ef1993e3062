"""Grade a run's kept end states again, with no agent and no model."""

from dataclasses import dataclass
from pathlib import Path

from benchvet.agents.protocol import Stage
from benchvet.agents.trajectory import LINES
from benchvet.jobs.plan import Unit
from benchvet.jobs.run_options import RunOptions
from benchvet.jobs.runs import run_unit
from benchvet.jobs.scheduler import Context, Finished
from benchvet.jobs.store import read_result
from benchvet.jobs.trial_result import TrialResult, outcome_fields
from benchvet.sandbox.protocol import Change, Exit
from benchvet.sandbox.transfer import folder_entries
from benchvet.trials import end_state
from benchvet.trials.outcome import Cause, Kind, Outcome

_OF_THE_AGENT = (
    *("agent_version", "agent_exit_code", "agent_timed_out", "stop_reason", "tool_calls", "skills_used", "usage"),
    "left_processes",
)


@dataclass(frozen=True)
class Replay:
    """An agent that leaves what a stored trial left."""

    folder: Path
    changes: list[Change]

    async def __call__(self, stage: Stage) -> Exit:
        await end_state.replay(stage.sandbox, self.changes)
        for name in ("agent", "artifacts"):
            if (self.folder / name).is_dir():
                await stage.sandbox.put(folder_entries(self.folder / name, f"/logs/{name}"))
        return Exit(0)


async def regrade_unit(source: Path, options: RunOptions, unit: Unit, context: Context) -> Finished:
    """`source` is the folder of the earlier job's trials."""
    folder = source / unit.id
    before = read_result(folder, TrialResult)
    kept = {name: (folder / name).read_bytes() for name in (LINES, end_state.END_STATE) if (folder / name).is_file()}
    if before.status == "errored":
        return Finished(before, kept)
    if end_state.END_STATE not in kept:
        return Finished(_unscored(before, "its end state was not kept (see --keep-mb)"), kept)
    agent = Replay(folder, end_state.unpack(kept[end_state.END_STATE]))
    finished = await run_unit(agent, options.changed(agent_env=()), unit, context)
    result = finished.result
    assert isinstance(result, TrialResult)
    earlier = before.status if before.reward is None else f"reward {before.reward:g}"
    notes = (*result.notes, f"regraded; it had {earlier}")
    notes += ("the image differs from the one that the agent worked in",) * (result.image != before.image)
    result = result.changed(notes=notes, **{name: getattr(before, name) for name in _OF_THE_AGENT})
    if before.left_processes and result.status == "scored" and not result.passed:
        result = _unscored(result, f"the agent had left processes running, and its files alone end with {result.cause}")
    return Finished(result, {**finished.files, **kept})


def _unscored(trial: TrialResult, why: str) -> TrialResult:
    return trial.changed(**outcome_fields(Outcome("unscored", cause=Cause(Kind.NOT_KEPT, why))))
