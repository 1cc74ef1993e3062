"""A task's docker-compose.yaml, read without any of the host's variables or files."""

import graphlib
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
from benchvet.tasks.files import inside, read_text

FILE, MAIN, OWN_IMAGE = "environment/docker-compose.yaml", "main", "benchvet-main"
Settings = dict[str, Any]

_HOST_LOGS = "/benchvet/host-logs"
_VARIABLE = re.compile(r"\$(?:(\$)|(\w+)|\{(\w+)(?:(:?)([-?+])((?:[^{}]|\{[^{}]*\})*))?\})")
_LOGS = {"VERIFIER_LOGS_PATH": "verifier", "AGENT_LOGS_PATH": "agent", "ARTIFACTS_PATH": "artifacts"}
# Ports of the host and fixed names would clash between trials, and we label, log and restart nothing ourselves.
_DROPPED = {"ports", "container_name", "labels", "logging", "restart", "pull_policy", "env_file", "profiles"}
_NATIVE = {"build", "image", "command", "entrypoint", "environment", "working_dir", "user", "healthcheck", "volumes"}
_NATIVE |= {"expose", "deploy", "tty", "stdin_open", "init", "platform", "networks", "stop_grace_period", "stop_signal"}
# Any other setting is taken to reach the host or to widen the sandbox, since Compose keeps gaining such.
_HARMLESS = _NATIVE | {"depends_on", "hostname", "domainname", "links", "tmpfs", "shm_size", "read_only", "cap_drop"}
_HARMLESS |= {"dns", "dns_search", "extra_hosts", "cpus", "mem_limit", "mem_reservation", "group_add", "ulimits"}


@dataclass(frozen=True)
class Compose:
    services: dict[str, Settings]
    networks: dict[str, Settings] = field(default_factory=dict)
    volumes: dict[str, Settings] = field(default_factory=dict)
    rest: Settings = field(default_factory=dict)
    copies: dict[str, list[tuple[Path, str]]] = field(default_factory=dict)
    """By service, the task's own files that it mounts. They are copied in, since the engine may be remote."""
    risks: tuple[str, ...] = ()
    """What it asks of the host."""

    @property
    def needs_docker(self) -> bool:
        main = self.services[MAIN]
        return bool(len(self.services) > 1 or self.risks or main.keys() - _NATIVE or main["volumes"])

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
    variables |= {f"HOST_{name}": _HOST_LOGS for name in _LOGS} | {f"ENV_{n}": f"/logs/{f}" for n, f in _LOGS.items()}
    variables |= own_variables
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


def _filled(value: Any, variables: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {str(k): _filled(item, variables) for k, item in value.items() if not str(k).startswith("x-")}
    if isinstance(value, list):
        return [_filled(item, variables) for item in value]

    def substitute(found: re.Match[str]) -> str:
        dollar, bare, name, or_empty, sign, other = found.groups()
        given = variables.get(bare or name)
        is_set = bool(given) if or_empty else given is not None
        if sign == "?" and not is_set:
            raise TaskError(f"the task needs the host's variable {name}: set it, and add --pass-env {name}")
        uses_other = sign == ("+" if is_set else "-")
        return dollar or (_VARIABLE.sub(substitute, other) if uses_other else "" if sign == "+" else given or "")

    return _VARIABLE.sub(substitute, value) if isinstance(value, str) else value


@dataclass
class _Reader:
    task: Path
    variables: Mapping[str, str]
    risks: list[str] = field(default_factory=list)
    copies: dict[str, list[tuple[Path, str]]] = field(default_factory=dict)

    def read(self, model: Settings) -> Compose:
        given = {MAIN: {}, **(model.pop("services", None) or {})}
        if "include" in model or any("extends" in (service or ()) for service in given.values()):
            raise TaskError(f"unsupported: include and extends in {FILE}")
        services = {name: self._service(name, service or {}) for name, service in given.items()}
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
        return Compose(services, named["networks"], named["volumes"], rest, self.copies, (*self.risks, *rest))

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
        lines = [
            line.strip()
            for file in ([files] if isinstance(files, str) else files)
            for line in read_text(
                self.task, str(self._own(file["path"] if isinstance(file, dict) else file).relative_to(self.task))
            ).split("\n")
        ]
        from_files = {
            key: value.strip("'\"")
            for key, value in self._pairs([line for line in lines if re.match(r"\w+=", line)]).items()
        }
        service["environment"] = from_files | self._pairs(service.get("environment"))
        service["volumes"] = [kept for volume in service.get("volumes", ()) if (kept := self._volume(name, volume))]
        for key in service.keys() & {"command", "entrypoint"}:
            service[key] = shlex.split(service[key]) if isinstance(service[key], str) else list(map(str, service[key]))
        if isinstance(service.get("depends_on"), list):
            service["depends_on"] = {other: {"condition": "service_started"} for other in service["depends_on"]}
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
        else:
            source, target, is_bind = (
                given.get("source", ""),
                given["target"],
                given.get("type") not in ("volume", "tmpfs"),
            )
        if not is_bind:
            return given
        if source == _HOST_LOGS:
            return None
        try:
            if not source.startswith("~") and (path := self._own(source)).is_relative_to(self.task):
                self.copies.setdefault(service, []).extend([(path, target)] * path.exists())
                return None
        except TaskError:
            pass
        self.risks.append(f"the host's {source}")
        return given
