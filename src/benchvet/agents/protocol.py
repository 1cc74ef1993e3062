"""What an agent is given, and what it does."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

from benchvet.sandbox.protocol import Command, Exit, Sandbox
from benchvet.tasks.model import Task

AGENT_LOGS = "/logs/agent"


@dataclass(frozen=True)
class Stage:
    sandbox: Sandbox
    task: Task
    user: str
    workdir: str
    timeout: float | None
    env: Mapping[str, str]
    passed_variables: tuple[str, ...]
    has_web: bool

    async def run(self, script: str, log_name: str, env: Mapping[str, str]) -> Exit:
        env = {"DEBIAN_FRONTEND": "noninteractive", **self.env, **env}
        log = f"{AGENT_LOGS}/{log_name}"
        command = Command(script, log, self.user, self.workdir, env, self.timeout, leaves_services=True)
        return await self.sandbox.exec(command)


Agent = Callable[[Stage], Awaitable[Exit]]
