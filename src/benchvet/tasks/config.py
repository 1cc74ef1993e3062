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


class Environment(_Section):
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
    allowed_hosts: list[str] = []
    env: Variables = {}
    workdir: str | None = None
    skills_dir: str | None = None
    mcp_servers: list[dict[str, Any]] = []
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


class _Phase(_Section):
    user: str | None = None
    network_mode: NetworkMode | None = None
    allowed_hosts: list[str] = []


class Agent(_Phase):
    timeout_sec: Seconds | None = None
    prompt_prefix: str = ""


class Verifier(_Phase):
    timeout_sec: Seconds = 600
    env: Variables = {}
    type: str = "test-script"
    service: str = "main"
    reward_range: tuple[float, float] | None = None
    collect: list[Any] = []
    hardening: dict[str, Any] = {}
    environment: dict[str, Any] | None = Field(None, validation_alias=AliasChoices("environment", "sandbox"))
    environment_mode: Literal["shared", "separate"] = Field(
        "shared", validation_alias=AliasChoices("environment_mode", "sandbox_mode")
    )


class Solution(_Section):
    env: Variables = {}
    timeout_sec: Seconds | None = None


class Config(_Section):
    schema_version: str = Field("1", validation_alias=AliasChoices("schema_version", "version"))
    metadata: dict[str, Any] = {}
    environment: Environment = Field(
        default_factory=Environment, validation_alias=AliasChoices("environment", "sandbox")
    )
    agent: Agent = Field(default_factory=Agent)
    verifier: Verifier = Field(default_factory=Verifier)
    solution: Solution = Field(default_factory=Solution, validation_alias=AliasChoices("solution", "oracle"))
    artifacts: list[Any] = []
    steps: list[Any] = []
    agents: dict[str, Any] = {}
    scenes: list[Any] = []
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


_DESCRIPTIVE_KEYS = {"task", "name", "source", "reward", "benchflow", "multi_step_reward_strategy"}
