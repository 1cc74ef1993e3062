"""A task's docker-compose.yaml, read without any of the host's variables or files."""

import graphlib
import io
import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from benchvet.documents import within_limits
from benchvet.errors import TaskError
from benchvet.tasks.compose_mounts import HOST_LOGS, Bind, Mounts, plan_mounts
from benchvet.tasks.compose_mounts import MAIN as MAIN
from benchvet.tasks.files import inside, read_text
from benchvet.tasks.variables import interpolate

FILE, OWN_IMAGE = "environment/docker-compose.yaml", "benchvet-main"
Settings = dict[str, Any]

_DEFAULTS = "environment/.env"
_LOGS = {"VERIFIER_LOGS_PATH": "verifier", "AGENT_LOGS_PATH": "agent", "ARTIFACTS_PATH": "artifacts"}
# Ports of the host and fixed names would clash between trials, and we label and log nothing ourselves.
_DROPPED = {"ports", "container_name", "links", "labels", "logging", "pull_policy", "env_file", "profiles"}
_NATIVE = {"build", "image", "command", "entrypoint", "environment", "working_dir", "user", "healthcheck", "volumes"}
_NATIVE |= {"expose", "deploy", "tty", "stdin_open", "init", "platform", "networks", "stop_grace_period", "stop_signal"}
# Any other setting is taken to reach the host or to widen the sandbox, since Compose keeps gaining such.
_HARMLESS = _NATIVE | {"depends_on", "hostname", "domainname", "restart", "tmpfs", "shm_size", "read_only", "cap_drop"}
_HARMLESS |= {"dns", "dns_search", "extra_hosts", "cpus", "mem_limit", "mem_reservation", "group_add", "ulimits"}


@dataclass(frozen=True)
class Compose:
    services: dict[str, Settings]
    networks: dict[str, Settings] = field(default_factory=dict)
    volumes: dict[str, Settings] = field(default_factory=dict)
    rest: Settings = field(default_factory=dict)
    mounts: Mounts = field(default_factory=Mounts)
    risks: tuple[str, ...] = ()
    """What it asks of the host."""

    @property
    def needs_docker(self) -> bool:
        main = self.services[MAIN]
        return bool(len(self.services) > 1 or self.risks or main.keys() - _NATIVE or main["volumes"])

    @property
    def notes(self) -> list[str]:
        return self.mounts.notes

    def main_copies(self) -> list[tuple[Path, str]]:
        """They become a part of its image."""
        return [(bind.source, bind.target) for bind in self.mounts.copies if bind.service == MAIN]

    def late_copies(self) -> list[tuple[str, Path, str]]:
        """They go into a service's container before it starts."""
        binds = [*(bind for bind in self.mounts.copies if bind.service != MAIN), *self.mounts.seeds]
        return [(bind.service, bind.source, bind.target) for bind in binds]

    @property
    def finishing(self) -> set[str]:
        """The services that others wait for to end."""
        waits = (item for service in self.services.values() for item in service.get("depends_on", {}).items())
        return {name for name, how in waits if how.get("condition") == "service_completed_successfully"}

    def needed_by(self, name: str) -> list[str]:
        direct = self.services[name].get("depends_on", {})
        return list(dict.fromkeys(needed for other in direct for needed in (*self.needed_by(other), other)))

    def stages(self, names: Sequence[str]) -> Iterator[Sequence[str]]:
        order = graphlib.TopologicalSorter({n: set(self.services[n].get("depends_on", ())) & set(names) for n in names})
        order.prepare()
        while ready := order.get_ready():
            yield ready
            order.done(*ready)


def read_compose(task: Path, own_variables: Mapping[str, str]) -> Compose:
    variables = {
        "CONTEXT_DIR": str(task / "environment"),
        "MAIN_IMAGE_NAME": OWN_IMAGE,
        "PREBUILT_IMAGE_NAME": OWN_IMAGE,
    }
    for name, folder in _LOGS.items():
        variables |= {f"HOST_{name}": str(HOST_LOGS / folder), f"ENV_{name}": f"/logs/{folder}"}
    variables |= own_variables
    if (task / _DEFAULTS).is_file():
        variables = _env_file(read_text(task, _DEFAULTS), variables) | variables
    try:
        model = _filled(within_limits(yaml.safe_load(read_text(task, FILE))) or {}, variables)
        compose = _Reader(task, variables).read(model)
        list(compose.stages(list(compose.services)))
        compose.needed_by(MAIN)
    except yaml.YAMLError as error:
        raise TaskError(f"{FILE} is not valid YAML: {' '.join(str(error).split())}") from None
    except (AttributeError, TypeError, LookupError, ValueError) as error:
        raise TaskError(f"{FILE} is not a valid Compose file: {error!r}") from None
    return compose


def _env_file(text: str, variables: Mapping[str, str]) -> dict[str, str]:
    """The library's own interpolation would read the host's variables."""
    from dotenv.parser import parse_stream

    values: dict[str, str] = {}
    for line in parse_stream(io.StringIO(text)):
        if line.key and line.value is not None:
            is_literal = line.original.string.partition("=")[2].lstrip().startswith("'")
            values[line.key] = line.value if is_literal else interpolate(line.value, {**values, **variables})
        elif line.key and line.key in variables:
            values[line.key] = variables[line.key]
    return values


def _filled(value: Any, variables: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {str(k): _filled(item, variables) for k, item in value.items() if not str(k).startswith("x-")}
    if isinstance(value, list):
        return [_filled(item, variables) for item in value]
    return interpolate(value, variables) if isinstance(value, str) else value


def _host_names(name: str, services: Mapping[str, Settings]) -> list[str]:
    links = (link.partition(":") for service in services.values() for link in service.get("links") or ())
    names = [name, services[name].get("container_name"), *(alias for to, _, alias in links if to == name)]
    return list(dict.fromkeys(filter(None, names)))


def _with_aliases(networks: Any, names: list[str]) -> Settings:
    given = networks if isinstance(networks, dict) else dict.fromkeys(networks or ["default"])
    return {
        network: {**(about or {}), "aliases": [*names, *(about or {}).get("aliases", ())]}
        for network, about in given.items()
    }


@dataclass
class _Reader:
    task: Path
    variables: Mapping[str, str]
    risks: list[str] = field(default_factory=list)
    binds: list[Bind] = field(default_factory=list)

    def _is_active(self, service: Settings) -> bool:
        chosen = {"*", *service.get("profiles", ())}.intersection(self.variables.get("COMPOSE_PROFILES", "").split(","))
        return bool(chosen) or not service.get("profiles")

    def _services(self, listed: Settings) -> tuple[dict[str, Settings], Mounts]:
        given = {name: service or {} for name, service in {MAIN: {}, **listed}.items()}
        given = {name: service for name, service in given.items() if name == MAIN or self._is_active(service)}
        services = {name: self._service(name, service) for name, service in given.items()}
        mounts = plan_mounts(self.binds)
        for name, service in services.items():
            service["volumes"] += mounts.volumes_of(name)
            if len(services) > 1 and "network_mode" not in service:
                service["networks"] = _with_aliases(service.get("networks"), _host_names(name, given))
            for other, how in list(service.get("depends_on", {}).items()):
                if other not in services and how.get("required", True):
                    raise TaskError(f"{name} in {FILE} depends on {other}, which is missing or in an unused profile")
                if other not in services:
                    del service["depends_on"][other]
        return services, mounts

    def read(self, model: Settings) -> Compose:
        listed = model.pop("services", None) or {}
        if "include" in model or any("extends" in (service or ()) for service in listed.values()):
            raise TaskError(f"unsupported: include and extends in {FILE}")
        services, mounts = self._services(listed)
        named = {
            kind: {name: dict(about or {}) for name, about in (model.pop(kind, None) or {}).items()}
            for kind in ("networks", "volumes")
        }
        for kind, each in named.items():
            for name, about in each.items():
                is_plain = about.keys() <= {"driver", "internal", "name", "labels"} and about.get("driver") in (
                    None,
                    "bridge",
                    "local",
                )
                if is_plain:
                    about.pop("name", None)
                self.risks += [f"the settings of {kind}.{name}"] * (not is_plain)
        rest = {key: value for key, value in model.items() if key not in ("version", "name")}
        volumes: dict[str, Settings] = named["volumes"] | {name: {} for name in mounts.shared}
        return Compose(services, named["networks"], volumes, rest, mounts, (*self.risks, *rest))

    def _own(self, path: str) -> Path:
        return inside(self.task, os.path.relpath(self.task / "environment" / path, self.task))

    def _pairs(self, given: Any) -> dict[str, str]:
        """A name with no value would take the host's."""
        items = (
            given.items()
            if isinstance(given, dict)
            else (item.split("=", 1) if "=" in item else (item, None) for item in given or ())
        )
        values = {name: self.variables.get(name) if value is None else value for name, value in items}
        return {name: str(v).lower() if isinstance(v, bool) else str(v) for name, v in values.items() if v is not None}

    def _service(self, name: str, given: Settings) -> Settings:
        service = {key: value for key, value in given.items() if key not in _DROPPED and value not in (None, False)}
        files = given.get("env_file") or []
        from_files: dict[str, str] = {}
        for file in [files] if isinstance(files, str) else files:
            path = self._own(file["path"] if isinstance(file, dict) else file)
            if path.exists() or not isinstance(file, dict) or file.get("required", True):
                from_files |= _env_file(read_text(self.task, str(path.relative_to(self.task))), self.variables)
        if name == MAIN:
            # It has to outlive its command, so there is nothing to restart.
            service.pop("restart", None)
        service["environment"] = from_files | self._pairs(service.get("environment"))
        service["volumes"] = [kept for volume in service.get("volumes", ()) if (kept := self._volume(name, volume))]
        for key in service.keys() & {"command", "entrypoint"}:
            service[key] = shlex.split(service[key]) if isinstance(service[key], str) else list(map(str, service[key]))
        if isinstance(service.get("depends_on"), list):
            service["depends_on"] = {other: {"condition": "service_started"} for other in service["depends_on"]}
        for link in given.get("links") or ():
            service.setdefault("depends_on", {}).setdefault(link.partition(":")[0], {"condition": "service_started"})
        if "build" in service:
            service["build"] = self._build(service["build"])
        limits = ((service.pop("deploy", {}).get("resources") or {}).get("limits") or {}).items()
        if name != MAIN and (limits := {key: str(amount) for key, amount in limits if amount}):
            service["deploy"] = {"resources": {"limits": limits}}
        stays_inside = re.fullmatch(r"none|service:.+", str(service.get("network_mode")))
        self.risks += [
            f"{key} for {name}"
            for key in sorted(service.keys() - _HARMLESS)
            if not (key == "network_mode" and stays_inside)
        ]
        self.risks += [f"the host's address for {name}"] * ("host-gateway" in str(service.get("extra_hosts")))
        return service

    def _build(self, given: Any) -> Settings:
        build = {"context": given} if isinstance(given, str) else given
        if unknown := build.keys() - {"context", "dockerfile", "args"}:
            raise TaskError(f"unsupported: build.{min(unknown)} in {FILE}")
        context = self._own(build.get("context") or ".")
        dockerfile = self._own(str(context / build.get("dockerfile", "Dockerfile")))
        return {"context": context, "dockerfile": dockerfile, "args": self._pairs(build.get("args"))}

    def _volume(self, service: str, given: Any) -> Any:
        if isinstance(given, str):
            source, target = given.split(":")[:2] if ":" in given else ("", given)
            is_bind = source.startswith((".", "/", "~"))
            read_only = "ro" in given.split(":")[-1].split(",")
        else:
            read_only = bool(given.get("read_only"))
            source, target, is_bind = (
                given.get("source", ""),
                given["target"],
                given.get("type") not in ("volume", "tmpfs"),
            )
        if not is_bind:
            return given
        if Path(source).parent == HOST_LOGS:
            self.binds.append(Bind(service, Path(source), target.rstrip("/"), read_only))
            return None
        try:
            if not source.startswith("~") and (path := self._own(source)).is_relative_to(self.task):
                self.binds.append(Bind(service, path, target.rstrip("/"), read_only))
                return None
        except TaskError:
            pass
        self.risks.append(f"the host's {source}")
        return given
