"""Claude Code's own session files, and its stream-json output."""

from collections.abc import Sequence

from benchvet.agents.trajectory import text_of
from benchvet.traces.model import Call, Json, Step, Trace, arguments_of


def _is_turn(record: Json) -> bool:
    return record.get("type") in ("user", "assistant") and isinstance(record.get("message"), dict)


def recognises(records: Sequence[Json]) -> bool:
    return any(map(_is_turn, records))


def read(records: Sequence[Json]) -> Trace:
    steps, calls = [], dict[object, Call]()
    for number, record in enumerate(records, 1):
        if not _is_turn(record):
            continue
        step, content = Step(number, "user" if record["type"] == "user" else "agent"), record["message"].get("content")
        for block in content if isinstance(content, list) else [{"type": "text", "text": content}]:
            if block["type"] == "tool_use":
                calls[block.get("id")] = Call(block["name"], arguments_of(block.get("input")))
                step.calls.append(calls[block.get("id")])
            elif block["type"] == "tool_result" and (call := calls.get(block.get("tool_use_id"))):
                call.output, call.failed = text_of(block.get("content")), bool(block.get("is_error"))
            else:
                step.text += text_of(block.get("text") or block.get("thinking"))
        steps += [step] * bool(step.text or step.calls)
    return Trace(steps, next((record["cwd"] for record in records if record.get("cwd")), None))
