"""Recorded runs: the gym's own result files, and our trials, which are stored in the same form."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchvet.documents import read_json
from benchvet.errors import UsageError
from benchvet.gyms.format.loading import Entry, Json, data_files
from benchvet.gyms.format.model import GymTask
from benchvet.gyms.server.replies import Reply
from benchvet.jobs.store import is_job

if TYPE_CHECKING:
    from benchvet.gyms.server.connection import Gym

RECORD = "gym-run.json"
_TOKEN = re.compile(r"[\w:@.-]*\d[\w:@-]*")


@dataclass(frozen=True)
class ToolCall:
    tool: str
    arguments: Json
    reply: Reply

    def stored(self) -> Json:
        result = {"content": [{"type": "text", "text": self.reply.text}], "isError": self.reply.flagged}
        return {"tool_name": self.tool, "arguments": self.arguments, "result": {"success": True, "result": result}}


@dataclass(frozen=True)
class Recorded:
    origin: str
    calls: list[ToolCall]
    response: str
    outcomes: dict[str, Json]
    passed: bool
    crash: str | None

    @property
    def failed_checks(self) -> list[str]:
        return [name for name, outcome in self.outcomes.items() if not outcome.get("passed")]


def _runs(path: Path, result: Json) -> Iterator[Recorded]:
    for run in result["runs"]:
        calls = []
        for call in run.get("tool_results") or ():
            wrapped = call.get("result") or {}
            failure = wrapped.get("error")
            reply = Reply(str(failure), True) if failure else Reply.of(wrapped.get("result", wrapped))
            calls.append(ToolCall(call["tool_name"], call.get("arguments") or {}, reply))
        origin = str(path) + f"#{run.get('run_number')}" * (len(result["runs"]) > 1)
        outcomes, response = run.get("verification_results") or {}, str(run.get("model_response") or "")
        yield Recorded(origin, calls, response, outcomes, bool(run.get("overall_success")), run.get("error"))


class Recordings:
    def __init__(self, paths: Iterable[Path], entries: Sequence[Entry] = ()) -> None:
        """Of `entries`, those that are recorded results bring their own runs."""
        self._by_name = defaultdict[str, list[Recorded]](list)
        results = {entry.path: entry.record for entry in entries if entry.is_result}
        for path in paths:
            ours = sorted(path.absolute().rglob(f"trials/[!.]*/{RECORD}"))
            files = ours + ([] if is_job(path) else data_files(path))
            read = {file: read_json(file) for file in files if file.suffix == ".json"}
            found = {
                file: value for file, value in read.items() if isinstance(value, dict) and "benchmark_config" in value
            }
            if not found:
                raise UsageError(f"{path} holds no recorded run of a gym")
            results |= found
        for file, result in results.items():
            try:
                runs, about = list(_runs(file, result)), result["benchmark_config"]
                self._by_name[about.get("task") or _task_id(file.stem)] += runs
            except (LookupError, TypeError, AttributeError) as error:
                raise UsageError(f"{file} is damaged: {error!r}") from None

    def of(self, task: GymTask) -> list[Recorded]:
        if task.from_a_run:
            return [run for run in self._by_name[_task_id(task.name)] if run.origin.startswith(task.path)]
        return self._by_name.get(task.name) or self._by_name.get(_task_id(task.name)) or []


def _task_id(stem: str) -> str:
    return stem.split("__", 2)[-1] if stem.startswith("results_") and "__" in stem else stem.removeprefix("results_")


async def replay(calls: Sequence[ToolCall], gym: "Gym") -> list[ToolCall]:
    """Ids that the server makes anew are carried from each reply into the later calls."""
    renamed: dict[str, str] = {}
    done = []

    def carried(text: str) -> str:
        return _TOKEN.sub(lambda found: renamed.get(found[0], found[0]), text)

    for call in calls:
        arguments = map_strings(call.arguments, carried)
        done.append(ToolCall(call.tool, arguments, await gym.call(call.tool, arguments)))
        old, new = (_TOKEN.findall(each.reply.text) for each in (call, done[-1]))
        if len(old) == len(new):
            renamed |= {
                a: b for a, b in zip(old, new, strict=True) if a != b and len(a) > 5 and not re.match(r"\d{4}-\d\d-", a)
            }
    return done


def map_strings(value: Any, change: Any) -> Any:
    if isinstance(value, dict):
        return {key: map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [map_strings(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def strings_in(value: Any) -> list[str]:
    found: list[str] = []
    map_strings(value, found.append)
    return found
