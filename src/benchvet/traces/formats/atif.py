"""The Agent Trajectory Interchange Format, which Harbor and BenchFlow write."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from benchvet.agents.trajectory import text_of
from benchvet.traces.model import Call, Json, Step, Trace, arguments_of


def recognises(records: Sequence[Json]) -> bool:
    return (
        len(records) == 1
        and isinstance(records[0].get("steps"), list)
        and bool({"agent", "schema_version"} & records[0].keys())
    )


def read(records: Sequence[Json]) -> Trace:
    return Trace(list(_steps(records[0])))


def _steps(root: Json) -> Iterator[Step]:
    for number, step in enumerate(root["steps"], 1):
        outputs = defaultdict(list)
        for result in (step.get("observation") or {}).get("results") or ():
            outputs[result.get("source_call_id")].append(text_of(result.get("content")))
        calls = [
            _call(call, "\n".join(outputs[call.get("tool_call_id")] or outputs[None]))
            for call in step.get("tool_calls") or ()
        ]
        text = text_of([step.get("reasoning_content"), step.get("message")])
        yield Step(step.get("step_id", number), step.get("source", "agent"), text, calls)
    for helper in root.get("subagent_trajectories") or ():
        yield from _steps(helper)


def _call(call: Json, output: str) -> Call:
    extra = call.get("extra") or {}
    arguments = arguments_of(call.get("arguments")) or arguments_of(extra.get("title"))
    if places := extra.get("locations"):
        arguments = {"locations": [place.get("path") for place in places], **arguments}
    return Call(str(call["function_name"]), arguments, output, extra.get("status") == "failed", extra.get("kind", ""))
