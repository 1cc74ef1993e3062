"""A model at work in one trial: its harness in the sandbox, and its relay outside."""

import asyncio
import posixpath
import socket
import stat
import time
from collections.abc import Mapping
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field

from benchvet.agents.acp_client import converse
from benchvet.agents.harnesses import Harness, Link
from benchvet.agents.protocol import AGENT_LOGS, Stage
from benchvet.agents.trajectory import Trajectory
from benchvet.errors import TaskError
from benchvet.models.relay import Relay
from benchvet.models.settings import ModelError, ModelSettings, Usage
from benchvet.sandbox.accounts import find_account
from benchvet.sandbox.bundles import OLDEST_GLIBC
from benchvet.sandbox.protocol import Command, Entry, Exit
from benchvet.sandbox.transfer import copied, put_as

_LOG = f"{AGENT_LOGS}/harness.txt"
_EXTRA_PATH = "/benchvet/path"
_SECONDS_TO_EXIT = 0.5
_LOADERS = ("/lib64/ld-linux-x86-64.so.2", "/lib/ld-linux-aarch64.so.1")


@dataclass
class ModelAgent:
    harness: Harness
    model: ModelSettings | None
    trajectory: Trajectory
    with_skills: bool
    own_paths: list[str]
    """It adds what the harness keeps for itself in the sandbox."""
    usage: Usage = field(default_factory=Usage)
    stop_reason: str | None = None
    start_seconds: float = 0

    async def __call__(self, stage: Stage) -> Exit:
        await self._furnish(stage)
        self.trajectory.add("user_message", text=stage.task.instruction, workdir=stage.workdir)
        relay = Relay(self.model, has_web=stage.has_web) if self.model else None
        try:
            async with AsyncExitStack() as stack:
                env = {}
                if self.model and relay:
                    port = await stage.sandbox.tunnel("127.0.0.1", await stack.enter_async_context(relay.serving()))
                    env = self.harness.variables(
                        Link(self.model, f"http://127.0.0.1:{port}", relay.token, stage.has_web)
                    )
                ended = await self._run(stage, {**env, **stage.env}, relay)
        except ModelError:
            if not (relay and (relay.failure or relay.out_of_steps or relay.limit)):
                raise
            ended = Exit(0)
        finally:
            self.usage += relay.usage if relay else Usage()
            self.trajectory.flush()
        if ended.timed_out:
            self.stop_reason = "timeout"
            pending = [call["tool_call_id"] for call in self.trajectory.tool_calls if call["status"] != "completed"]
            self.trajectory.add(
                "agent_timeout", reason="time limit", timeout_sec=stage.timeout, pending_tool_call_ids=pending
            )
        if relay:
            self._judge_provider(relay, stage.timeout if ended.timed_out else None)
        return ended

    def _judge_provider(self, relay: Relay, spent: float | None) -> None:
        """`spent` is the time limit, if the agent ran into it."""
        if relay.out_of_steps:
            self.stop_reason = "max_steps"
        elif relay.limit:
            self.stop_reason = self.stop_reason if spent else relay.limit
        elif relay.failure:
            raise relay.failure
        elif spent and relay.unanswered_seconds > spent / 2:
            detail = f"the endpoint was silent for {relay.unanswered_seconds:.0f} of the agent's {spent:g} s"
            raise ModelError("provider", detail)
        elif spent and relay.paused_seconds > spent / 10:
            raise ModelError("provider", f"retries took {relay.paused_seconds:.0f} of the agent's {spent:g} s")
        elif not (relay.usage.requests or self.trajectory.tool_calls):
            raise ModelError("agent", "it ended before the model had given it any answer")

    async def _furnish(self, stage: Stage) -> None:
        sandbox, harness = stage.sandbox, self.harness
        if harness.package and not any([await sandbox.stat(loader) for loader in _LOADERS]):
            raise TaskError(f"{harness.name} needs an image with glibc {OLDEST_GLIBC} or later")
        account = await find_account(sandbox, stage.user)
        home = account.home
        files = {**harness.files, **({} if stage.has_web else harness.files_without_web)}
        entries = [Entry(posixpath.join(home, path), content=text.encode()) for path, text in files.items()]
        if self.with_skills and (stage.task.skills_dir or stage.task.config.environment.skills_dir):
            entries += await copied(sandbox, stage.task.skills_target, posixpath.join(home, harness.skill_folder))
        if harness.transcripts:
            await sandbox.put([Entry(f"{AGENT_LOGS}/sessions", stat.S_IFDIR | 0o777)])
            entries.append(
                Entry(posixpath.join(home, harness.transcripts), stat.S_IFLNK, link=f"{AGENT_LOGS}/sessions")
            )
        await put_as(sandbox, entries, (account.uid, account.gid))
        # Only this joins the PATH: the bundle's Node must not stand in for one that the task lacks.
        if await sandbox.stat(ripgrep := f"{harness.home}/bin/rg"):
            await sandbox.put([Entry(f"{_EXTRA_PATH}/rg", stat.S_IFLNK, link=ripgrep)])
        self.own_paths += [posixpath.join(home, path) for path in (*harness.state, harness.skill_folder)]

    async def _run(self, stage: Stage, env: Mapping[str, str], relay: Relay | None) -> Exit:
        ours, theirs = socket.socketpair()
        script = f"PATH=$PATH:{_EXTRA_PATH}; {self.harness.launch}"
        command = Command(
            script, _LOG, stage.user, stage.workdir, env, stage.timeout, stdio=theirs, leaves_services=True
        )
        process = asyncio.ensure_future(stage.sandbox.exec(command))
        waits = [process, *([asyncio.ensure_future(relay.halted.wait())] if relay else [])]
        try:
            async with converse(ours, self.trajectory.update) as conversation:
                started = time.monotonic()
                waits.append(turn := asyncio.ensure_future(conversation.turn(stage, self.harness)))
                await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
                if process.done():
                    # Its last words may still be on their way.
                    await asyncio.wait([turn], timeout=0.2)
                self.start_seconds = ((relay and relay.first_request_at) or started) - started
                if turn.done():
                    with suppress(ConnectionError):
                        self.stop_reason = turn.result()
                        return Exit(0)
            await asyncio.wait([process], timeout=10 * _SECONDS_TO_EXIT * (not (relay and relay.halted.is_set())))
            return await self._interrupted(stage, process.result() if process.done() else None)
        finally:
            # A harness that has been hung up on writes out its transcript and ends. Its services must stay.
            await asyncio.wait([process], timeout=_SECONDS_TO_EXIT * bool(self.stop_reason))
            for wait in waits:
                wait.cancel()
            await asyncio.gather(*waits, return_exceptions=True)
            theirs.close()

    async def _interrupted(self, stage: Stage, ended: Exit | None) -> Exit:
        if ended and (ended.timed_out or (ended.out_of_memory and self.trajectory.tool_calls)):
            return ended
        log = (await stage.sandbox.get(_LOG, 1 << 16) or b"").decode(errors="replace")
        how = f"exited with {ended.code}" if ended else "closed its output"
        how += " at the memory limit" * bool(ended and ended.out_of_memory)
        raise ModelError("agent", f"it {how} before its turn was over: {' '.join(log.split())[-300:] or 'no message'}")
