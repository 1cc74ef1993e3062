"""Ask an agent for one turn over the Agent Client Protocol."""

import asyncio
import json
import logging
import socket
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, cast

import acp
from acp import schema
from acp.connection import StreamEvent

from benchvet.agents.harnesses import Harness
from benchvet.agents.protocol import Stage
from benchvet.models.settings import ModelError
from benchvet.tasks.config import McpServer
from benchvet.tasks.variables import expand, expand_within

# The agent runs beside a task's code, so what it sends is bounded.
_MAX_BYTES = 512 << 20

# The library logs each update that it has no type for. We record them untyped.
logging.getLogger("acp").setLevel(logging.CRITICAL)


class _BoundedReader(asyncio.StreamReader):
    _received = 0

    def feed_data(self, data: Any) -> None:
        self._received += len(data)
        if self._received <= _MAX_BYTES:
            super().feed_data(data)
        else:
            self.feed_eof()


class _Permissive:
    """The sandbox is the boundary, so every tool call is allowed."""

    async def request_permission(
        self, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        chosen = min(options, key=lambda option: (option.kind != "allow_once", option.kind != "allow_always"))
        outcome = schema.AllowedOutcome(outcome="selected", option_id=chosen.option_id)
        return schema.RequestPermissionResponse(outcome=outcome)


def _bridged(server: McpServer, headers: dict[str, str], harness: Harness) -> Any:
    program = Path(__file__).with_name("sse_bridge.js").read_text()
    library = f"{harness.home}/node_modules/@modelcontextprotocol/sdk"
    return schema.McpServerStdio(
        name=server.name,
        command=f"{harness.home}/bin/node",
        args=["-e", program, library, server.url or ""],
        env=[schema.EnvVariable(name="MCP_HEADERS", value=json.dumps(headers))],
    )


def _offered(server: McpServer, passed: Collection[str], harness: Harness, spoken: Any) -> Any:
    """`spoken` are the transports that the agent has declared."""
    if server.command and server.transport == "stdio":
        env = [schema.EnvVariable(name=name, value=value) for name, value in expand(server.env, passed).items()]
        return schema.McpServerStdio(name=server.name, command=server.command, args=server.args, env=env)
    given, transport = expand_within(server.headers, passed), "sse" if server.transport == "sse" else "http"
    if not getattr(spoken, transport, False):
        if transport == "sse" and harness.bridges_sse:
            return _bridged(server, given, harness)
        raise ModelError("agent", f"it does not speak {transport}, which the task's MCP server {server.name} needs")
    headers = [schema.HttpHeader(name=name, value=value) for name, value in given.items()]
    about: dict[str, Any] = {"name": server.name, "url": server.url, "headers": headers}
    return (
        schema.SseMcpServer(type="sse", **about)
        if server.transport == "sse"
        else schema.HttpMcpServer(type="http", **about)
    )


class Conversation:
    def __init__(self, connection: Any) -> None:
        self._connection = connection

    async def turn(self, stage: Stage, harness: Harness) -> str:
        """Returns why the agent stopped."""
        prompt, workdir = stage.task.instruction, stage.workdir
        try:
            capabilities = (await self._connection.initialize(acp.PROTOCOL_VERSION)).agent_capabilities
            spoken, servers = capabilities and capabilities.mcp_capabilities, stage.task.config.environment.mcp_servers
            mcp_servers = [_offered(server, stage.passed_variables, harness, spoken) for server in servers]
            session = await self._connection.new_session(workdir, mcp_servers=mcp_servers)
            reply = await self._connection.prompt(
                session_id=session.session_id, prompt=[schema.TextContentBlock(type="text", text=prompt)]
            )
        except acp.RequestError as error:
            raise ModelError("agent", f"it answered with an error: {error} {error.data or ''}"[:500].strip()) from None
        except ValueError as error:
            raise ModelError("agent", f"it broke the protocol: {error}"[:500]) from None
        return str(reply.stop_reason)


@asynccontextmanager
async def converse(channel: socket.socket, on_update: Callable[[dict[str, Any]], None]) -> AsyncIterator[Conversation]:
    faults: list[Exception] = []

    def observe(event: StreamEvent) -> None:
        try:
            record(event)
        except Exception as error:  # The library would swallow it, and the trajectory would lack steps.
            faults.append(error)

    def record(event: StreamEvent) -> None:
        match event.message:
            case {"method": "session/update", "params": {"update": dict(update)}}:
                on_update(update)
            case {"method": "session/request_permission", "params": {"toolCall": dict(call)}}:
                on_update({**call, "sessionUpdate": "tool_call_update"})

    loop, reader = asyncio.get_running_loop(), _BoundedReader(1 << 20)
    transport, protocol = await loop.create_connection(lambda: asyncio.StreamReaderProtocol(reader), sock=channel)
    writer = asyncio.StreamWriter(transport, protocol, reader, loop)
    connection = acp.connect_to_agent(cast(acp.Client, _Permissive()), writer, reader, observers=[observe])
    try:
        yield Conversation(connection)
    finally:
        transport.abort()
        await asyncio.gather(connection.close(), return_exceptions=True)
        if faults:
            raise faults[0]
