"""Grade a run's kept end states again, with no agent and no model."""

import mmap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from benchvet.agents.protocol import AGENT_LOGS, Stage
from benchvet.agents.trajectory import LINES
from benchvet.jobs.plan import Unit
from benchvet.jobs.scheduler import Context, Finished
from benchvet.jobs.store import read_result
from benchvet.options.run import RunOptions
from benchvet.runs.trial_result import TrialResult, outcome_fields
from benchvet.runs.trial_unit import run_unit
from benchvet.sandbox.protocol import Change, Entry, Exit
from benchvet.sandbox.transfer import folder_entries
from benchvet.trials import end_state
from benchvet.trials.outcome import Cause, Kind, Outcome
from benchvet.trials.redaction import CUT, SEAL_START, LostSecret, Secrets

_OF_THE_AGENT = (
    *("agent_version", "agent_exit_code", "agent_timed_out", "stop_reason", "tool_calls", "skills_used", "usage"),
    "left_processes",
)


@dataclass(frozen=True)
class Replay:
    """An agent that leaves what a stored trial left."""

    changes: list[Change]
    logs: list[Entry]

    @classmethod
    def of(cls, folder: Path, secrets: Secrets) -> "Replay":
        """Raises `LostSecret` if a value that was sealed can't be put back."""
        changes = end_state.unpack((folder / end_state.END_STATE).read_bytes(), secrets)
        return cls(changes, [_unsealed(entry, secrets) for entry in _logs(folder)])

    def was_cut(self, *, with_logs: bool) -> bool:
        """Format 1 cut values from end states too, and logs are still cut."""
        entries = [*(change.entry for change in self.changes), *(self.logs if with_logs else ())]
        return any(_holds(entry.content, CUT) for entry in entries)

    async def __call__(self, stage: Stage) -> Exit:
        await end_state.replay(stage.sandbox, self.changes)
        await stage.sandbox.put(self.logs)
        return Exit(0)


def _logs(folder: Path) -> Iterator[Entry]:
    for name in ("agent", "artifacts"):
        if (folder / name).is_dir():
            yield from folder_entries(folder / name, f"/logs/{name}")


def _holds(content: bytes | Path, part: bytes) -> bool:
    if isinstance(content, bytes) or not content.stat().st_size:
        return isinstance(content, bytes) and part in content
    with content.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return data.find(part) >= 0


def _unsealed(entry: Entry, secrets: Secrets) -> Entry:
    content = entry.content
    if _holds(content, SEAL_START):
        content = secrets.unseal(content if isinstance(content, bytes) else content.read_bytes())
    return replace(entry, path=secrets.unseal_path(entry.path), content=content)


async def regrade_unit(source: Path, options: RunOptions, unit: Unit, context: Context) -> Finished:
    """`source` is the folder of the earlier job's trials."""
    folder = source / unit.id
    before = read_result(folder, TrialResult)
    kept = {name: (folder / name).read_bytes() for name in (LINES, end_state.END_STATE) if (folder / name).is_file()}
    if before.status == "errored":
        return Finished(before, kept)
    if end_state.END_STATE not in kept:
        return Finished(_unscored(before, "its end state was not kept (see --keep-mb)"), kept)
    try:
        agent = Replay.of(folder, options.secrets())
    except LostSecret as error:
        return Finished(_unscored(before, str(error)), kept)
    finished = await run_unit(agent, options.changed(agent_env=()), unit, context)
    result = finished.result
    assert isinstance(result, TrialResult)
    earlier = before.status if before.reward is None else f"reward {before.reward:g}"
    notes = (*result.notes, f"regraded; it had {earlier}")
    notes += ("the image differs from the one that the agent worked in",) * (result.image != before.image)
    result = result.changed(notes=notes, **{name: getattr(before, name) for name in _OF_THE_AGENT})
    if before.left_processes and result.status == "scored" and not result.passed:
        result = _unscored(result, f"the agent had left processes running, and its files alone end with {result.cause}")
    if result.status == "scored" and (result.reward or 0) < (before.reward or 0):
        reads_logs = AGENT_LOGS in options.load(Path(unit.path)).tests.text
        if agent.was_cut(with_logs=reads_logs):
            result = _unscored(result, f"a secret was cut from its files, which now end with {result.cause}")
    return Finished(result, {**finished.files, **kept})


def _unscored(trial: TrialResult, why: str) -> TrialResult:
    return trial.changed(**outcome_fields(Outcome("unscored", cause=Cause(Kind.NOT_KEPT, why))))
