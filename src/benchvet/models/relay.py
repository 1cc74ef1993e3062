"""Stand between an agent and its model: add the key and the limits, count tokens, and see the provider's errors."""

import asyncio
import json
import random
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

import aiohttp
from aiohttp import web

from benchvet.models import dialects, refusals
from benchvet.models.dialects import Call, Dialect
from benchvet.models.settings import ModelError, ModelLimit, ModelSettings, Usage
from benchvet.sandbox.proxy import upstream_proxy

_MAX_BODY_BYTES = 128 << 20
_MAX_PAUSE = 60
_PASSED_HEADERS = ("accept", "user-agent", "anthropic-version", "anthropic-beta", "openai-beta")


class _Passing(ModelError):
    """A failure that another try may mend."""

    retry_after = 0.0


@dataclass
class _Lane:
    """Agents also ask, with no tools on offer, for titles and summaries. Those must not decide a trial."""

    steps: int = 0
    failures_in_a_row: int = 0
    failure: ModelError | None = None
    limit: ModelLimit | None = None

    def fail(self, failure: ModelError, limit: ModelLimit | None = None) -> None:
        self.failure, self.limit, self.failures_in_a_row = failure, limit, self.failures_in_a_row + 1


class _NoImages(Exception):
    """The endpoint has refused a request that held some."""


@dataclass
class _Reply:
    """What has come back for one request."""

    dialect: Dialect
    lane: _Lane
    tokens: tuple[int, ...] = (0, 0, 0)
    is_whole: bool = False
    limit: ModelLimit | None = None
    final_error: ModelError | None = None
    """One that no further try would mend. The agent gets it as it is, and may recover."""
    sent: web.StreamResponse | None = None
    heard_at: float = field(default_factory=time.monotonic)

    def read(self, data: bytes) -> None:
        event = None
        with suppress(ValueError, RecursionError):
            event = json.loads(data)
        if isinstance(event, dict):
            if error := dialects.reported_error(event):
                self._read_error(str(error))
            self.limit = self.limit or dialects.reached_limit(event)
            self.tokens = tuple(map(max, self.tokens, self.dialect.usage(event)))
            self.is_whole |= bool(self.dialect.is_last(event))
        self.is_whole |= data.strip() == b"[DONE]"

    def _read_error(self, text: str) -> None:
        kind, detail = refusals.failure_kind(200, text), f"the reply held an error: {text[:300]}"
        self.limit = self.limit or refusals.model_limit(200, text)
        if not self.limit and kind != "auth":
            raise _Passing(kind, detail)
        self.final_error = ModelError(kind, detail)


class Relay:
    """It serves one trial."""

    def __init__(self, model: ModelSettings, *, has_web: bool = True) -> None:
        self._has_web, self._sees_images = has_web, True
        self._model, self._key = model, model.key()
        self._with_tools, self._without_tools = _Lane(), _Lane()
        self._main = self._without_tools
        self.token = f"sk-benchvet-{secrets.token_hex(16)}"
        """What the agent shows in place of the key. It opens this relay alone."""
        self.usage = Usage()
        self.out_of_steps = False
        self.halted = asyncio.Event()
        """Set once no further request will be forwarded."""
        self.paused_seconds = self.unanswered_seconds = 0.0
        self.first_request_at: float | None = None

    @property
    def failure(self) -> ModelError | None:
        """How the agent's latest step failed, if it did."""
        return self._main.failure

    @property
    def limit(self) -> ModelLimit | None:
        """The model's own limit that the latest step ran into. That is then the cause of any `failure`."""
        return self._main.limit

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[int]:
        """Yields its port on the host's loopback."""
        app = web.Application(client_max_size=_MAX_BODY_BYTES)
        app.router.add_post("/{path:.*}", self._handle)
        runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05)
        patience = aiohttp.ClientTimeout(sock_connect=min(30, self._model.timeout), sock_read=self._model.timeout)
        async with aiohttp.ClientSession(timeout=patience, read_bufsize=1 << 24) as self._client:
            await runner.setup()
            try:
                await web.TCPSite(runner, "127.0.0.1", 0).start()
                yield runner.addresses[0][1]
            finally:
                await runner.cleanup()

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        if not any(self.token in value for value in request.headers.values()):
            return _refusal(401, "this is not the relay's token")
        if not (call := dialects.route(request.path, self._model)):
            return _refusal(404, "the relay forwards only requests for a model's answer")
        self.first_request_at = self.first_request_at or time.monotonic()
        body = None
        with suppress(ValueError, RecursionError):
            body = json.loads(await request.read())
        if not isinstance(body, dict):
            return _refusal(400, "the body must be a JSON object")
        if call.is_step:
            call.dialect.limit(body, self._model)
        elif "model" in body:
            body["model"] = self._model.name
        if not self._has_web:
            dialects.without_web_tools(body)
        lane = (self._with_tools if body.get("tools") else self._without_tools) if call.is_step else _Lane()
        if lane is self._with_tools and not self.halted.is_set():
            self._main = lane
        if is_spent := lane.steps >= self._model.max_steps:
            self.out_of_steps |= lane is self._main and not self.halted.is_set()
            self._give_up(lane)
        if is_spent or self.halted.is_set():
            return _refusal(400, "no further request is allowed")
        lane.steps += 1
        return await self._forward(request, call, body, lane)

    def _give_up(self, lane: _Lane) -> None:
        if lane is self._main:
            self.halted.set()

    async def _forward(self, request: web.Request, call: Call, body: dialects.Json, lane: _Lane) -> web.StreamResponse:
        while True:
            if not self._sees_images:
                dialects.without_images(body)
            reply = _Reply(call.dialect, lane)
            try:
                return await self._try(request, call, body, reply)
            except _NoImages:
                self._sees_images = False
                continue
            except _Passing as failure:
                lane.fail(ModelError(failure.kind, f"{failure.detail} (try {lane.failures_in_a_row + 1})"))
                pause = max(failure.retry_after, 2 ** min(10, lane.failures_in_a_row - 1) * random.uniform(0.75, 1))
            except asyncio.CancelledError:
                self._note_silence(reply)
                raise
            finally:
                self._count(call, reply)
            if is_hopeless := lane.failures_in_a_row > self._model.retries or not call.is_step:
                self._give_up(lane)
            if reply.sent or is_hopeless or self.halted.is_set():
                return _abandon(request, reply)
            self.paused_seconds += min(pause, _MAX_PAUSE) * (lane is self._main)
            await asyncio.sleep(min(pause, _MAX_PAUSE))

    def _note_silence(self, reply: _Reply) -> None:
        if reply.lane is self._main and not reply.is_whole:
            self.unanswered_seconds += time.monotonic() - reply.heard_at

    def _count(self, call: Call, reply: _Reply) -> None:
        if call.is_step:
            given, cached, output = reply.tokens
            self.usage += Usage(requests=reply.is_whole, input_tokens=given, cached_tokens=cached, output_tokens=output)
            if reply.final_error:
                self._fail_for_good(reply.lane, reply.final_error, reply.limit)
            elif reply.is_whole and not self.halted.is_set():
                reply.lane.failure, reply.lane.limit, reply.lane.failures_in_a_row = None, reply.limit, 0

    async def _try(self, request: web.Request, call: Call, body: dialects.Json, reply: _Reply) -> web.StreamResponse:
        try:
            async with self._post(request, call, json.dumps(body).encode()) as answer:
                if answer.status != 200:
                    return self._refused(reply.lane, answer, self._hidden(await answer.read()), body)
                if answer.content_type == "text/event-stream":
                    return await self._stream(request, answer, reply)
                reply.read(data := self._hidden(await answer.read()))
                if not data.lstrip().startswith(b"{"):
                    raise _Passing("provider", f"the reply is not JSON: {_quoted(data)}")
                reply.is_whole = True
                return web.Response(body=data, content_type="application/json")
        except TimeoutError:
            self._note_silence(reply)
            raise _Passing(
                "provider", f"the endpoint sent nothing for {time.monotonic() - reply.heard_at:.0f} s"
            ) from None
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError) as error:
            if reply.sent and (
                reply.is_whole or reply.final_error or not request.transport or request.transport.is_closing()
            ):
                return reply.sent
            what = "the stream was cut short" if reply.sent else "the endpoint can't be reached"
            raise _Passing("provider", f"{what}: {type(error).__name__}") from None

    def _post(self, request: web.Request, call: Call, body: bytes) -> Any:
        headers = {name: request.headers[name] for name in _PASSED_HEADERS if name in request.headers}
        if self._key:
            name = call.dialect.key_header
            headers[name] = f"Bearer {self._key}" if name == "Authorization" else self._key
        url = urlsplit(call.url)
        proxy = upstream_proxy(url.scheme, url.hostname or "")
        return self._client.post(
            call.url,
            params={name: request.query[name] for name in ("alt", "beta") if name in request.query},
            data=body,
            headers=headers | {"content-type": "application/json"},
            # A redirect would carry the key somewhere else.
            allow_redirects=False,
            proxy=proxy and proxy.geturl(),
        )

    def _hidden(self, data: bytes) -> bytes:
        """Providers quote a key that they refuse. A stand-in such as EMPTY is no secret, and may be a word."""
        return data.replace(self._key.encode(), b"[redacted]") if len(self._key) >= 8 else data

    def _refused(self, lane: _Lane, answer: aiohttp.ClientResponse, data: bytes, body: dialects.Json) -> web.Response:
        text = data.decode(errors="replace")
        kind, limit = refusals.failure_kind(answer.status, text), refusals.model_limit(answer.status, text)
        if not limit and refusals.may_be_about_images(answer.status, text) and dialects.without_images(body):
            raise _NoImages
        detail = f"the endpoint answered {answer.status}: {_quoted(data)}"
        self.usage += Usage(rate_limits=int(kind == "rate-limit"))
        if (answer.status in (408, 429) or answer.status >= 500) and not limit and kind != "auth":
            failure = _Passing(kind, detail)
            with suppress(ValueError):
                failure.retry_after = max(0, float(answer.headers.get("Retry-After", 0)))
            raise failure
        self._fail_for_good(lane, ModelError(kind, detail), limit)
        return web.Response(status=max(400, answer.status), body=data, content_type=answer.content_type)

    def _fail_for_good(self, lane: _Lane, failure: ModelError, limit: ModelLimit | None) -> None:
        """The agent may still recover, as from a prompt that is too long."""
        lane.fail(failure, limit)
        lane.steps -= 1
        if (failure.kind == "auth" and not limit) or lane.failures_in_a_row > max(2, self._model.retries):
            self._give_up(lane)

    async def _stream(self, request: web.Request, answer: aiohttp.ClientResponse, reply: _Reply) -> web.StreamResponse:
        async for raw in answer.content:
            line, reply.heard_at = self._hidden(raw), time.monotonic()
            if line.startswith(b"data:"):
                reply.read(line[5:])
            if not reply.sent:
                reply.sent = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
                await reply.sent.prepare(request)
            await reply.sent.write(line)
        if not (reply.sent and (reply.is_whole or reply.final_error)):
            raise _Passing("provider", "the stream was cut short")
        return reply.sent


def _abandon(request: web.Request, reply: _Reply) -> web.StreamResponse:
    """Half an answer can't be taken back, so the agent must see it break and ask again."""
    reply.lane.steps -= 1
    if reply.sent is not None and request.transport:
        request.transport.abort()
    return _refusal(400, str(reply.lane.failure)) if reply.sent is None else reply.sent


def _quoted(data: bytes) -> str:
    return " ".join(data[:300].decode(errors="replace").split())


def _refusal(status: int, message: str) -> web.Response:
    return web.json_response({"error": {"type": "benchvet_relay", "message": message}}, status=status)
