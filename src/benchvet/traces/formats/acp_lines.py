"""acp_trajectory.jsonl, which BenchFlow and we write."""

from collections.abc import Sequence

from benchvet.agents.trajectory import text_of
from benchvet.traces.model import Call, Json, Step, Trace, arguments_of

_TYPES = ("user_message", "agent_message", "agent_thought", "tool_call", "agent_timeout", "oracle")


def recognises(records: Sequence[Json]) -> bool:
    return any(record.get("type") in _TYPES for record in records)


def read(records: Sequence[Json]) -> Trace:
    steps = [
        Step(number, "agent", calls=[_call(event)])
        if event.get("type") == "tool_call"
        else Step(number, "user" if event.get("type") == "user_message" else "agent", text_of(event.get("text")))
        for number, event in enumerate(records, 1)
    ]
    return Trace(steps, next((event["workdir"] for event in records if "workdir" in event), None))


def _call(event: Json) -> Call:
    kind, title = event.get("kind") or "", event.get("title") or ""
    arguments = arguments_of(event.get("raw_input")) or arguments_of(title)
    diffs = [part for part in event.get("content") or () if isinstance(part, dict) and part.get("type") == "diff"]
    if places := [*(event.get("locations") or ()), *diffs]:
        arguments = {"locations": [place.get("path") for place in places], **arguments}
    output = text_of(event.get("content")) or text_of(event.get("raw_output"))
    name = event.get("name") or (title if title.isidentifier() else kind)
    return Call(name, arguments, output, event.get("status") == "failed", kind)
