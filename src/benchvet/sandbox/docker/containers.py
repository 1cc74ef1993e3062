"""Create the containers of a sandbox: one by itself, or a task's services through Compose."""

import asyncio
import json
import uuid
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from typing import Any

from docker.types import DeviceRequest

from benchvet.errors import TaskError
from benchvet.sandbox.docker.engine import Engine
from benchvet.sandbox.docker.link import Link
from benchvet.sandbox.docker.project import BLANKED, HOLDER, MOST_PROCESSES, project
from benchvet.sandbox.docker.volumes import STEWARD, empty_image, steward_command, steward_volume
from benchvet.sandbox.protocol import Image, SandboxError
from benchvet.tasks.compose import MAIN

_COMPOSE_SECONDS = 600
_STREAMS = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}


@dataclass
class Containers:
    engine: Engine
    image: Image
    cleanup: AsyncExitStack
    ids: dict[str, str] = field(default_factory=dict)
    """By service."""
    is_online: bool = False
    _project: str = field(default_factory=lambda: f"benchvet-{uuid.uuid4().hex[:12]}")
    _model: bytes = b""

    async def start_main(self, *, online: bool) -> Link:
        engine, mounts = self.engine, [f"{await steward_volume(self.engine)}:{STEWARD}", *self.image.layers[1:]]
        if self.image.compose and self.image.compose.needs_docker:
            await self._create_project(mounts)
        else:
            await self._create_alone(mounts, await engine.network() if online else "none")
            self.is_online = online
        stewards = [MAIN, *(name for name in self.ids if name.startswith(HOLDER))]
        return (await asyncio.gather(*map(self._start_steward, stewards)))[0]

    async def _start_steward(self, name: str) -> Link:
        link = Link(await self.engine.call("attach_socket", self.ids[name], _STREAMS))
        self.cleanup.callback(link.close)
        await self.engine.call("start", self.ids[name])
        asked = self.image.compose.services.get(name, {}) if self.image.compose else {}
        # A trusted file may ask for the host's own network, whose routes are not ours to change.
        if "network_mode" not in asked or asked["network_mode"] == "none":
            keeps_control = {"NET_ADMIN", "CAP_NET_ADMIN", "ALL"}.intersection(asked.get("cap_add", ()))
            await link.call("close_link_local", not keeps_control and not asked.get("privileged"))
        return link

    async def _create_alone(self, mounts: Sequence[str], network: str) -> None:
        gpus = [DeviceRequest(count=self.image.gpus, capabilities=[["gpu"]])] if self.image.gpus else None
        settings = self.engine.api.create_host_config(
            binds=[f"{mount}:ro,nocopy" for mount in mounts],
            network_mode=network,
            cap_add=["NET_ADMIN"],
            cap_drop=["NET_RAW"],
            pids_limit=MOST_PROCESSES,
            device_requests=gpus,
            log_config={"type": "none"},
            init=False,
        )
        # Its input closes when we die, and the steward then ends.
        created = await self.engine.call(
            "create_container",
            self.image.layers[0],
            entrypoint=steward_command("steward"),
            command=["steward"],
            user="0:0",
            working_dir="/",
            hostname="sandbox",
            stdin_open=True,
            environment=BLANKED,
            healthcheck={"test": ["NONE"]},
            host_config=settings,
            labels=self.engine.labels,
            use_config_proxy=False,
        )
        self.ids[MAIN] = created["Id"]
        self.cleanup.push_async_callback(self._remove, created["Id"])

    async def _remove(self, container: str) -> None:
        with suppress(SandboxError):
            await self.engine.call("remove_container", container, v=True, force=True)

    async def _create_project(self, mounts: Sequence[str]) -> None:
        model = project(self.image, mounts, self.engine.labels, await empty_image(self.engine))
        self._model = json.dumps(model, default=str).replace("$", "$$").encode()
        self.cleanup.push_async_callback(self._compose, "down", "--volumes", "--timeout=0", checked=False)
        await self._compose("create")
        for found in await self.engine.call(
            "containers", all=True, filters={"label": f"com.docker.compose.project={self._project}"}
        ):
            self.ids[found["Labels"]["com.docker.compose.service"]] = found["Id"]

    async def _compose(self, *words: str, checked: bool = True) -> None:
        start = ["compose", f"--project-name={self._project}", "--file=-", "--env-file=/dev/null", "--ansi=never"]
        code, log = await self.engine.cli([*start, *words], self._model, _COMPOSE_SECONDS)
        if code != 0 and checked:
            is_ours = "is not a docker command" in log or "unknown flag" in log or "No space left" in log
            raise (SandboxError if is_ours else TaskError)(
                f"docker compose {words[0]} failed: {' '.join(log.split())[-400:]}"
            )

    async def start_services(self, names: Sequence[str]) -> None:
        """In their order of dependence, and until each is healthy."""
        assert self.image.compose
        for stage in self.image.compose.stages(names):
            await self._compose("up", "--detach", "--no-deps", "--no-recreate", *stage)
            if awaited := [name for name in stage if name not in self.image.compose.finishing]:
                await self._compose("up", "--wait", "--no-deps", "--no-recreate", *awaited)
            for name in set(stage) - set(awaited):
                if status := (await self.engine.call("wait", self.ids[name], timeout=_COMPOSE_SECONDS))["StatusCode"]:
                    raise TaskError(f"the service {name} ended with {status}")

    async def set_online(self, online: bool) -> None:
        if online != self.is_online:
            method = "connect_container_to_network" if online else "disconnect_container_from_network"
            asked = self.image.compose.services if self.image.compose else {}
            for name, container in self.ids.items():
                if name.startswith(HOLDER) or (name == MAIN and "network_mode" not in asked.get(MAIN, ())):
                    await self.engine.call(method, container, await self.engine.network())
            self.is_online = online

    async def visit(self, service: str) -> Link:
        """Start a steward beside a service's own processes."""
        made = await self.engine.call(
            "exec_create", self.ids[service], steward_command("steward"), stdin=True, user="0:0", environment=BLANKED
        )
        link = Link(await self.engine.call("exec_start", made["Id"], socket=True))
        self.cleanup.callback(link.close)
        return link

    async def run_shield(self, order: Mapping[str, Any]) -> None:
        engine, main = self.engine, f"container:{self.ids[MAIN]}"
        settings = engine.api.create_host_config(
            binds=[f"{await steward_volume(engine)}:{STEWARD}:ro,nocopy"],
            pid_mode=main,
            network_mode=main,
            cap_add=["SYS_ADMIN", "SYS_PTRACE"],
            security_opt=["apparmor=unconfined"],
        )
        options = {"environment": {"ORDER": json.dumps(order)}, "host_config": settings, "labels": engine.labels}
        shield = (
            await engine.call("create_container", await empty_image(engine), steward_command("shield"), **options)
        )["Id"]
        try:
            await engine.call("start", shield)
            if (await engine.call("wait", shield))["StatusCode"]:
                said = (await engine.call("logs", shield)).decode(errors="replace")
                raise SandboxError(f"the verifier could not be shielded: {said[-300:]}")
        finally:
            await self._remove(shield)
