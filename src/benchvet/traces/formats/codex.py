"""Codex's own session files, and the events of `codex exec --json`."""

from collections.abc import Sequence

from benchvet.agents.trajectory import text_of
from benchvet.traces.model import Call, Json, Step, Trace, arguments_of


def recognises(records: Sequence[Json]) -> bool:
    return any(record.get("type") in ("session_meta", "response_item", "item.completed") for record in records)


def read(records: Sequence[Json]) -> Trace:
    steps, calls, workdir = [], dict[object, Call](), None
    for number, record in enumerate(records, 1):
        item = record.get("payload") or record.get("item") or {}
        kind = item.get("type") or ""
        if record.get("type") == "session_meta":
            workdir = item.get("cwd")
        elif record.get("type") not in ("response_item", "item.completed"):
            continue
        elif kind in ("message", "agent_message"):
            source = {"user": "user", "developer": "system"}.get(item.get("role", ""), "agent")
            steps.append(Step(number, source, text_of(item.get("content") or item.get("text"))))
        elif kind.endswith("_output") and item.get("call_id") in calls:
            calls[item["call_id"]].output = text_of(item.get("output"))
        elif call := _call(kind, item):
            calls[item.get("call_id")] = call
            steps.append(Step(number, "agent", calls=[call]))
    return Trace(steps, workdir)


def _call(kind: str, item: Json) -> Call | None:
    if kind == "command_execution":
        return Call("shell", {"command": item["command"]}, item.get("aggregated_output") or "")
    if kind == "file_change":
        return Call("edit", {"locations": [change["path"] for change in item["changes"]]})
    if kind.endswith("_call") or kind == "web_search":
        given = item.get("arguments") or item.get("input") or item.get("action") or {"query": item.get("query")}
        return Call(item.get("name") or item.get("tool") or kind, arguments_of(given))
    return None
