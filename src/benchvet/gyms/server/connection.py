"""A scratch database on a gym's server. Every request names it, so no other database is touched."""

import asyncio
import json
import re
import uuid
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import httpx2
import mcp
from mcp.client.streamable_http import streamable_http_client
from pydantic import TypeAdapter

from benchvet.errors import TaskError
from benchvet.gyms.format.loading import read_seed
from benchvet.gyms.format.model import GymTask, Server
from benchvet.gyms.format.sql import is_read_only
from benchvet.gyms.options import GymOptions
from benchvet.gyms.server.replies import Reply
from benchvet.sandbox.proxy import is_loopback

Json = dict[str, Any]
_SECONDS, _SEEDING_SECONDS = 30, 600
_REACHES_OUT = re.compile(r"(?im)(?:^|;)\s*(?:attach\s+(?:database\s+)?['\"]|vacuum\b.*\binto\b)")
_ANY_RESULT: Any = TypeAdapter(Json)


class ServerError(TaskError):
    """The gym's server failed, and no agent is to blame."""


class QueryError(Exception):
    """The server refused some SQL."""


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    schema: Json

    @property
    def documentation(self) -> str:
        return f"{self.name} {self.description} {json.dumps(self.schema, ensure_ascii=False)}"


@cache
def _certificates() -> Any:
    return httpx2.create_ssl_context()


class Database:
    def __init__(
        self, name: str, url: str, database_id: str, http: httpx2.AsyncClient, session: mcp.ClientSession
    ) -> None:
        self.server_name, self._url, self._id, self._http, self._session = name, url, database_id, http, session

    async def query(self, sql: str) -> list[Json]:
        if not is_read_only(sql):
            raise QueryError("it is not one SELECT, so it was not sent")
        answer = await _send(self._http, "POST", f"{self._url}/api/sql-runner", {"query": sql, "database_id": self._id})
        body = _body(answer)
        if answer.status_code == 200 and body.get("success") is not False and isinstance(body.get("data"), list):
            return list(body["data"])
        message = str(body.get("detail") or body.get("error") or answer.text)[:300]
        if answer.status_code in (200, 400, 422) or re.search(
            r"no such (?:table|column|function)|syntax error", message
        ):
            raise QueryError(message)
        raise ServerError(f"{self.server_name} answered {answer.status_code} to a query: {message}")

    async def tools(self) -> list[Tool]:
        tools, cursor = list[Tool](), None
        while len(tools) < 10_000:
            request = mcp.types.ListToolsRequest(params=mcp.types.PaginatedRequestParams(cursor=cursor))
            page = await self._session.send_request(request, _ANY_RESULT)
            tools += [Tool(t["name"], t.get("description") or "", t.get("inputSchema") or {}) for t in page["tools"]]
            if not (cursor := page.get("nextCursor")) or not page["tools"]:
                break
        return tools

    async def call(self, tool: str, arguments: Json) -> Reply:
        arguments = {
            key: self._id if key in ("database_id", "databaseId") else value for key, value in arguments.items()
        }
        # Sent untyped, since a reply that breaks the tool's own output schema is still what an agent would get.
        request = mcp.types.CallToolRequest(params=mcp.types.CallToolRequestParams(name=tool, arguments=arguments))
        try:
            return Reply.of(await self._session.send_request(request, _ANY_RESULT))
        except (mcp.ConnectionClosedError, mcp.RequestTimeoutError) as error:
            raise ServerError(f"{self.server_name} did not answer {tool}: {error}") from None
        except mcp.MCPError as error:
            return Reply(str(error), True)


async def _send(
    http: httpx2.AsyncClient, method: str, url: str, body: Json, seconds: float = _SECONDS
) -> httpx2.Response:
    try:
        return await http.request(method, url, json=body, timeout=seconds)
    except httpx2.HTTPError as error:
        raise ServerError(f"{urlsplit(url).netloc} can't be reached: {type(error).__name__}") from None


def _body(answer: httpx2.Response) -> Json:
    with suppress(ValueError):
        if isinstance(body := answer.json(), dict):
            return body
    return {}


@asynccontextmanager
async def scratch_database(task: GymTask, server: Server, options: GymOptions) -> AsyncIterator[Database]:
    url, seed, database_id = options.url_of(server), read_seed(task, server), f"benchvet_{uuid.uuid4().hex}"
    if _REACHES_OUT.search(seed):
        raise ServerError(f"the seed {server.seed} opens another database, so it was not sent")
    headers = server.headers() | {"x-database-id": database_id}
    is_remote = not is_loopback(urlsplit(url).hostname or "")
    async with httpx2.AsyncClient(
        headers=headers, trust_env=is_remote, timeout=_SECONDS, verify=_certificates()
    ) as http:
        try:
            body = {"database_id": database_id, "name": database_id, "description": "scratch", "sql_content": seed}
            answer = await _send(http, "POST", f"{url}/api/seed-database", body, _SEEDING_SECONDS)
            if answer.status_code >= 300 or _body(answer).get("success") is False:
                raise ServerError(f"{server.name} refused the seed with {answer.status_code}: {answer.text[:300]}")
            async with _session(url + server.endpoint, http, server.name) as session:
                yield Database(server.name, url, database_id, http, session)
        finally:
            with suppress(ServerError):
                await asyncio.shield(_send(http, "DELETE", f"{url}/api/delete-database", {"database_id": database_id}))


@asynccontextmanager
async def _session(url: str, http: httpx2.AsyncClient, name: str) -> AsyncIterator[mcp.ClientSession]:
    """The library's task groups wrap whatever is raised inside them, our own errors too."""
    try:
        async with (
            streamable_http_client(url, http_client=http) as streams,
            mcp.ClientSession(streams[0], streams[1], read_timeout_seconds=_SECONDS) as session,
        ):
            await session.initialize()
            yield session
    except ExceptionGroup as group:
        error: BaseException = group
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, mcp.MCPError | httpx2.HTTPError):
            raise ServerError(f"{name} broke off its MCP session: {error!r}") from None
        raise error from None


@dataclass(frozen=True)
class Gym:
    """A fresh database on each of a task's servers."""

    databases: Mapping[str, Database]
    tools: Mapping[str, tuple[Tool, Database]]
    """Where two servers have a tool of one name, the first wins."""

    async def call(self, tool: str, arguments: Json) -> Reply:
        return (
            await self.tools[tool][1].call(tool, arguments)
            if tool in self.tools
            else Reply(f"Unknown tool: {tool}", True)
        )


@asynccontextmanager
async def open_gym(task: GymTask, options: GymOptions) -> AsyncIterator[Gym]:
    async with AsyncExitStack() as stack:
        opened = [await stack.enter_async_context(scratch_database(task, server, options)) for server in task.servers]
        tools: dict[str, tuple[Tool, Database]] = {}
        for database in opened:
            for tool in await database.tools():
                tools.setdefault(tool.name, (tool, database))
        yield Gym({database.server_name: database for database in opened}, tools)
