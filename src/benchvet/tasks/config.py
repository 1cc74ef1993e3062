"""One schema for a task's settings, under Harbor's names and BenchFlow's."""

import re
import shlex
from typing import Annotated, Any, Literal, Self

from pydantic import AliasChoices, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from benchvet.records import Record

NetworkMode = Literal["public", "no-network", "allowlist", "denylist"]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Delay = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Variables = dict[str, Annotated[str, BeforeValidator(lambda v: str(v).lower() if isinstance(v, bool) else v)]]

_SIZE = re.compile(r"(\d+(?:\.\d+)?)\s*([KMG])(?:i?B)?", re.IGNORECASE)
_MEGABYTES = {"K": 1 / 1024, "M": 1, "G": 1024}


class _Section(Record):
    model_config = ConfigDict(coerce_numbers_to_str=True, extra="allow")

    @model_validator(mode="before")
    @classmethod
    def _empty_means_default(cls, values: Any) -> Any:
        return {k: v for k, v in values.items() if v is not None} if isinstance(values, dict) else values


class Healthcheck(_Section):
    command: str
    interval_sec: Delay = 5
    timeout_sec: Seconds = 30
    start_period_sec: Delay = 0
    start_interval_sec: Delay = 5
    retries: int = 3

    @classmethod
    def from_docker(cls, check: dict[str, Any]) -> Self | None:
        """An image's own HEALTHCHECK, which Harbor waits for too."""
        kind, *words = check.get("Test") or ["NONE"]
        if kind == "NONE":
            return None
        interval, retries = (check.get("Interval") or 30e9) / 1e9, check.get("Retries") or 3
        # The same patience as Docker's, but ready as soon as the service is.
        return cls(
            command=words[0] if kind == "CMD-SHELL" else shlex.join(words),
            timeout_sec=(check.get("Timeout") or 30e9) / 1e9,
            start_period_sec=(check.get("StartPeriod") or 0) / 1e9 + interval * retries,
            start_interval_sec=0.25,
            retries=1,
        )


class SetupCommand(_Section):
    command: str
    timeout_sec: Seconds = 600
    cwd: str | None = None
    env: Variables = {}
    user: str | None = None
    service: str = "main"


class Network(_Section):
    network_mode: NetworkMode | None = None
    allowed_hosts: list[str] = []
    blocked_hosts: list[str] = []
    blocked_urls: list[str] = []

    @model_validator(mode="before")
    @classmethod
    def _a_list_means_its_mode(cls, values: Any) -> Any:
        if isinstance(values, dict) and values.get("allowed_hosts") and not values.get("network_mode"):
            return {**values, "network_mode": "allowlist"}
        return values


class McpServer(_Section):
    name: str
    transport: Literal["sse", "streamable-http", "http", "stdio"] = "sse"
    url: str | None = None
    command: str | None = None
    args: list[str] = []
    env: Variables = {}
    headers: Variables = {}

    @model_validator(mode="after")
    def _can_be_reached(self) -> Self:
        if not (self.command if self.transport == "stdio" else self.url):
            raise ValueError("stdio needs a command, and any other transport a url")
        return self


class Artifact(_Section):
    source: str
    destination: str | None = None
    exclude: list[str] = []
    service: str = "main"

    @model_validator(mode="before")
    @classmethod
    def _from_a_path(cls, values: Any) -> Any:
        return {"source": values} if isinstance(values, str) else values

    @model_validator(mode="after")
    def _stays_in_place(self) -> Self:
        if ".." in f"{self.source}/{self.destination}".split("/") or (self.destination or "").startswith("/"):
            raise ValueError("an artifact's paths must hold no .., and its destination must be relative")
        return self


class CollectHook(_Section):
    command: str
    service: str = "main"
    timeout_sec: Seconds = 60
    user: str | None = None


class Environment(Network):
    docker_image: str | None = None
    build_timeout_sec: Seconds = 600
    os: Annotated[Literal["linux", "windows"], BeforeValidator(lambda v: str(v).lower())] = "linux"
    cpus: Seconds | None = None
    memory_mb: Annotated[int, Field(gt=0)] | None = None
    storage_mb: Annotated[int, Field(gt=0)] | None = None
    gpus: int = 0
    gpu_types: list[str] = []
    tpu: dict[str, Any] | None = None
    network_mode: NetworkMode = "public"
    env: Variables = {}
    workdir: str | None = None
    skills_dir: str | None = None
    mcp_servers: list[McpServer] = []
    healthcheck: Healthcheck | None = None
    setup_commands: list[SetupCommand] = []

    @model_validator(mode="before")
    @classmethod
    def _read_old_spellings(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        values = dict(values)
        for old in ("memory", "storage"):
            if (size := values.pop(old, None)) is not None:
                megabytes = _megabytes(old, size)
                if values.setdefault(f"{old}_mb", megabytes) != megabytes:
                    raise ValueError(f"{old} and {old}_mb disagree")
        allow_internet = values.pop("allow_internet", True)
        if not isinstance(allow_internet, bool):
            raise ValueError(f"allow_internet must be true or false, not {allow_internet!r}")
        if not allow_internet and not values.get("allowed_hosts"):
            values.setdefault("network_mode", "no-network")
        return values


def _megabytes(key: str, size: object) -> int:
    match = _SIZE.fullmatch(str(size).strip())
    if not match:
        raise ValueError(f'{key} must be a size such as "2G" or "512M", not {size!r}')
    return int(float(match[1]) * _MEGABYTES[match[2].upper()])


class _Phase(Network):
    user: str | None = None


class Agent(_Phase):
    timeout_sec: Seconds | None = None
    prompt_prefix: str = ""


class Verifier(_Phase):
    timeout_sec: Seconds = 600
    env: Variables = {}
    type: str = "test-script"
    service: str = "main"
    reward_range: tuple[float, float] | None = None
    collect: list[CollectHook] = []
    judge: dict[str, Any] = {}
    hardening: dict[str, Any] = {}
    environment: Environment | None = Field(None, validation_alias=AliasChoices("environment", "sandbox"))
    environment_mode: Literal["shared", "separate"] = Field(
        "shared", validation_alias=AliasChoices("environment_mode", "sandbox_mode")
    )


class Solution(_Section):
    env: Variables = {}
    timeout_sec: Seconds | None = None


class Step(_Section):
    name: str = Field(pattern=r"^[\w-][\w. -]*$")
    agent: dict[str, Any] = {}
    verifier: dict[str, Any] = {}
    min_reward: float | dict[str, float] | None = None
    healthcheck: Healthcheck | None = None
    artifacts: list[Artifact] = []


class Role(_Section):
    agent: str
    model: str | None = None
    reasoning_effort: str | None = None
    env: Variables = {}
    timeout_sec: Seconds | None = None
    skills_dir: str | None = None


class Agents(_Section):
    roles: dict[str, Role] = {}


class Scene(_Section):
    name: str | None = None
    roles: list[str] = []
    turns: list[str | dict[str, str | None]] = []
    skills_dir: str | None = None


class Config(_Section):
    schema_version: str = Field("1", validation_alias=AliasChoices("schema_version", "version"))
    metadata: dict[str, Any] = {}
    environment: Environment = Field(
        default_factory=Environment, validation_alias=AliasChoices("environment", "sandbox")
    )
    agent: Agent = Field(default_factory=Agent)
    verifier: Verifier = Field(default_factory=Verifier)
    solution: Solution = Field(default_factory=Solution, validation_alias=AliasChoices("solution", "oracle"))
    artifacts: list[Artifact] = []
    steps: list[Step] = []
    multi_step_reward_strategy: Literal["mean", "final"] = "mean"
    agents: Agents = Field(default_factory=Agents)
    scenes: list[Scene] = []
    user: Any = None

    @field_validator("metadata", mode="before")
    @classmethod
    def _keys_as_text(cls, metadata: Any) -> Any:
        return {str(k): v for k, v in metadata.items()} if isinstance(metadata, dict) else metadata

    @model_validator(mode="after")
    def _one_spelling_each(self) -> Self:
        for name, other in (("environment", "sandbox"), ("solution", "oracle")):
            if other in (self.model_extra or {}):
                raise ValueError(f"{name} and {other} name the same settings; keep one")
        return self

    def unknown_keys(self) -> list[str]:
        """Keys that change nothing here. A misspelt limit would otherwise go unnoticed."""
        sections = {"": self} | {
            f"{name}.": getattr(self, name) for name in ("environment", "agent", "verifier", "solution")
        }
        keys = [prefix + key for prefix, section in sections.items() for key in section.model_extra or {}]
        return [key for key in keys if key not in _DESCRIPTIVE_KEYS]


_DESCRIPTIVE_KEYS = {"task", "name", "source", "reward", "benchflow"}
