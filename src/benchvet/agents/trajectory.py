"""What an agent says and does, written as it happens in BenchFlow's lines and afterwards as ATIF."""

import json
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from benchvet.models.settings import Usage

LINES = "trajectory/acp_trajectory.jsonl"
ATIF = "agent/trajectory.json"
Event = dict[str, Any]

_SPEECH = {"agent_message_chunk": "agent_message", "agent_thought_chunk": "agent_thought"}
_CALL_FIELDS = {"kind": "kind", "title": "title", "status": "status", "content": "content", "locations": "locations"}
_CALL_FIELDS |= {"rawInput": "raw_input", "rawOutput": "raw_output"}


class Trajectory:
    def __init__(self, live: Path, redact: Callable[[str], str]) -> None:
        self.events: list[Event] = []
        self._live, self._redact = live, redact
        self._calls: dict[str, Event] = {}
        self._settled_events = self._settled_bytes = 0

    def add(self, kind: str, /, **fields: Any) -> Event:
        self.events.append(event := {"type": kind, **fields, "timestamp": datetime.now(UTC).isoformat()})
        self.flush()
        return event

    def update(self, update: Event) -> None:
        """Take in one of ACP's session updates."""
        kind = str(update.get("sessionUpdate"))
        if kind in _SPEECH:
            if self.events[-1]["type"] == _SPEECH[kind]:
                self.events[-1]["text"] += text_of(update.get("content"))
            else:
                self.add(_SPEECH[kind], text=text_of(update.get("content")))
        elif kind in ("tool_call", "tool_call_update"):
            self._update_call(update)

    def _update_call(self, update: Event) -> None:
        call_id = str(update.get("toolCallId"))
        # Some endpoints use one id for every call.
        if call_id not in self._calls or (update["sessionUpdate"] == "tool_call" and _is_over(self._calls[call_id])):
            blank = {"kind": "other", "title": "", "status": "pending", "content": []}
            self._calls[call_id] = self.add("tool_call", tool_call_id=call_id, name=_tool_name(update), **blank)
        call = self._calls[call_id]
        before = call["status"], call.get("raw_input")
        call.update({ours: update[theirs] for theirs, ours in _CALL_FIELDS.items() if update.get(theirs)})
        if before != (call["status"], call.get("raw_input")):
            self.flush()

    def flush(self) -> None:
        """Lines that can still change are written again, so the file always has one line for each event."""
        self._live.parent.mkdir(parents=True, exist_ok=True)
        with self._live.open("ab") as file:
            file.truncate(self._settled_bytes)
            for number, event in enumerate(self.events[self._settled_events :], self._settled_events):
                size = file.write(self._encoded(event) + b"\n")
                if number == self._settled_events and number < len(self.events) - 1 and _is_over(event):
                    self._settled_events, self._settled_bytes = number + 1, self._settled_bytes + size

    def _encoded(self, value: Any) -> bytes:
        # Each string is redacted before it is escaped, or a secret with a quote or a backslash would get through.
        def clean(part: Any) -> Any:
            if isinstance(part, dict):
                return {self._redact(key): clean(item) for key, item in part.items()}
            if isinstance(part, list):
                return list(map(clean, part))
            return self._redact(part) if isinstance(part, str) else part

        return json.dumps(clean(value), ensure_ascii=False).encode(errors="replace")

    @property
    def tool_calls(self) -> list[Event]:
        return [event for event in self.events if event["type"] == "tool_call"]

    def files(self, agent: dict[str, Any], usage: Usage) -> dict[str, bytes]:
        steps = atif_steps(self.events)
        metrics = {
            "total_prompt_tokens": usage.input_tokens,
            "total_completion_tokens": usage.output_tokens,
            "total_cached_tokens": usage.cached_tokens,
            "total_steps": len(steps),
        }
        atif = {"schema_version": "ATIF-v1.7", "agent": agent, "steps": steps, "final_metrics": metrics}
        return {LINES: b"".join(self._encoded(event) + b"\n" for event in self.events), ATIF: self._encoded(atif)}


def _is_over(event: Event) -> bool:
    return event["type"] != "tool_call" or event["status"] in ("completed", "failed")


def _tool_name(update: Event) -> str:
    match update:
        case {"name": str(name)} | {"_meta": {"claudeCode": {"toolName": str(name)}}}:
            return name
        case {"title": str(title)} if title.isidentifier():
            return title
    return str(update.get("kind") or "tool")


def text_of(content: Any) -> str:
    """The text in ACP's or a model API's nested content blocks."""
    match content:
        case str():
            return content
        case list():
            return "\n".join(filter(None, map(text_of, content)))
        case {"text": inner} | {"content": inner} | {"output": inner} | {"formatted_output": inner}:
            return text_of(inner)
    return ""


def atif_steps(events: Iterable[Event]) -> list[Event]:
    steps: list[Event] = []
    for event in events:
        kind = event["type"]
        source = {"user_message": "user", "agent_timeout": "system"}.get(kind, "agent")
        if source != "agent" or not steps or steps[-1]["source"] != "agent" or "tool_calls" in steps[-1]:
            steps.append({"step_id": len(steps) + 1, "timestamp": event["timestamp"], "source": source, "message": ""})
        step = steps[-1]
        if kind == "tool_call":
            given, call_id = event.get("raw_input"), event["tool_call_id"]
            arguments = given if isinstance(given, dict) else {"input": given or event["title"]}
            extra = {key: event[key] for key in ("kind", "title", "status", "locations") if key in event}
            output = text_of(event["content"]) or text_of(event.get("raw_output"))
            step["tool_calls"] = [
                {"tool_call_id": call_id, "function_name": event["name"], "arguments": arguments, "extra": extra}
            ]
            step["observation"] = {"results": [{"source_call_id": call_id, "content": output}]}
        else:
            key = "reasoning_content" if kind == "agent_thought" else "message"
            step[key] = step.get(key, "") + event.get("text", event.get("reason", ""))
    return steps
