"""A scripted model behind the four APIs that agents speak."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SHELL_TOOLS = {"bash": "command", "Bash": "command", "run_shell_command": "command", "exec_command": "cmd"}
INPUT_TOKENS, OUTPUT_TOKENS = 100, 7


@dataclass
class Say:
    text: str = "Done."


@dataclass
class Use:
    tool: str
    arguments: dict


@dataclass
class Shell:
    command: str


@dataclass
class Refuse:
    status: int
    headers: dict = field(default_factory=dict)
    error: dict | None = None


@dataclass
class Events:
    """A stream, as it is."""

    events: list


CUT, HANG = "cut", "hang"


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def text(self):
        return json.dumps(self.body)

    @property
    def turn(self):
        """How many tool results the conversation holds."""
        marks = ('"role": "tool"', '"type": "tool_result"', '"type": "function_call_output"', '"functionResponse": ')
        return sum(map(self.text.count, marks))


def in_turns(*replies):
    return lambda request: replies[request.turn] if request.turn < len(replies) else Say()


def chat(reply, call_id):
    message, reason = {"role": "assistant", "content": getattr(reply, "text", None)}, "stop"
    if isinstance(reply, Use):
        function = {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
        message["tool_calls"] = [{"index": 0, "id": call_id, "type": "function", "function": function}]
        reason = "tool_calls"
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS, "total_tokens": 107}
    whole = {"id": call_id, "choices": [{"index": 0, "message": message, "finish_reason": reason}], "usage": usage}
    return whole, [
        {"id": call_id, "choices": [{"index": 0, "delta": message}]},
        {"id": call_id, "choices": [{"index": 0, "delta": {}, "finish_reason": reason}]},
        {"id": call_id, "choices": [], "usage": usage},
        "[DONE]",
    ]


def messages(reply, call_id):
    if isinstance(reply, Use):
        block = {"type": "tool_use", "id": call_id, "name": reply.tool, "input": {}}
        delta, reason = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}, "tool_use"
    else:
        block, delta, reason = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text}, "end_turn"
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": 1}
    start = {"id": call_id, "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}
    return start, [
        {"type": "message_start", "message": start},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": OUTPUT_TOKENS}},
        {"type": "message_stop"},
    ]


def responses(reply, call_id):
    if isinstance(reply, Use):
        arguments = json.dumps(reply.arguments)
        item = {"type": "function_call", "call_id": call_id, "name": reply.tool, "arguments": arguments}
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply.text}]}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": 107}
    whole = {"id": call_id, "output": [item], "usage": usage}
    return whole, [
        {"type": "response.created", "response": {"id": call_id, "created_at": 0, "model": "m"}},
        {"type": "response.output_item.added", "output_index": 0, "item": item | {"id": call_id}},
        {"type": "response.output_item.done", "output_index": 0, "item": item | {"id": call_id, "status": "completed"}},
        {"type": "response.completed", "response": whole},
    ]


def gemini(reply, _):
    part = (
        {"text": reply.text}
        if isinstance(reply, Say)
        else {"functionCall": {"name": reply.tool, "args": reply.arguments}}
    )
    whole = {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS},
    }
    return whole, [whole]


def as_event(event):
    name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
    return f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n"


@contextmanager
def model_server(script, port=0):
    """`script(request)` gives each reply. Yields the base URL and the requests."""
    seen, ending = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            seen.append(request := Request(self.path, {k.lower(): v for k, v in self.headers.items()}, body))
            with suppress(OSError):
                self.reply(request, script(request))

        def reply(self, request, reply):
            if reply == HANG:
                ending.wait()
                return
            if isinstance(reply, Refuse):
                error = {"error": reply.error or {"message": f"Refused {request.headers.get('authorization')}"}}
                self.send(reply.status, "application/json", json.dumps(error), reply.headers)
                return
            if isinstance(reply, Events):
                self.send(200, "text/event-stream", "".join(map(as_event, reply.events)))
                return
            if isinstance(reply, Shell):
                tool = next((name for name in SHELL_TOOLS if f'"name": "{name}"' in request.text), "bash")
                more = {"description": "Run it"} if tool == "bash" else {}
                reply = Use(tool, {SHELL_TOOLS[tool]: reply.command, **more})
            routes = {"/chat/": chat, "/messages": messages, "/responses": responses, "/models/": gemini}
            write = next(write for mark, write in routes.items() if mark in self.path)
            whole, events = write(Say("Let me") if reply == CUT else reply, f"call_{time.monotonic_ns()}")
            if not (request.body.get("stream") or "stream" in self.path):
                self.send(200, "application/json", json.dumps(whole))
                return
            lines = list(map(as_event, events))
            self.send(200, "text/event-stream", "".join(lines[:1] if reply == CUT else lines))

        def send(self, status, kind, text, headers=None):
            self.send_response(status)
            for name, value in {"Content-Type": kind, "Content-Length": len(text.encode()), **(headers or {})}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1", seen
        finally:
            ending.set()
            server.shutdown()
