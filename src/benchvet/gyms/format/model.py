"""A gym's task, in EnterpriseOps-Gym's format."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from benchvet.records import Record


def _maybe_json(value: Any) -> Any:
    """A data set's rows hold their lists as JSON text."""
    return json.loads(value or "null") if isinstance(value, str) else value


class _Part(Record):
    @model_validator(mode="before")
    @classmethod
    def _null_means_default(cls, values: Any) -> Any:
        return {k: v for k, v in values.items() if v is not None} if isinstance(values, dict) else values


class Server(_Part):
    name: str = Field(alias="mcp_server_name")
    url: str = Field(alias="mcp_server_url")
    seed: str = Field("", alias="seed_database_file")
    endpoint: str = Field("/mcp", alias="mcp_endpoint", pattern=r"^/[\w./-]*$")
    context: dict[str, Any] = {}
    auth_config: dict[str, Any] = {}

    def headers(self) -> dict[str, str]:
        headers = {
            (key if key.lower().startswith("x-") else f"x-{key.replace('_', '-')}").lower(): str(value)
            for key, value in self.context.items()
        }
        if (kind := self.auth_config.get("type")) in ("bearer", "api_key"):
            name = self.auth_config.get("header_name") or "Authorization"
            headers[name.lower()] = "Bearer " * (kind == "bearer") + str(self.auth_config.get("token"))
        return headers


class Check(_Part):
    """What the format calls a verifier."""

    kind: str = Field("database_state", alias="verifier_type")
    name: str = ""
    description: str = ""
    gym_name: str = ""
    settings: Annotated[dict[str, Any], BeforeValidator(_maybe_json)] = Field({}, alias="validation_config")

    @property
    def query(self) -> str:
        return str(self.settings.get("query") or self.settings.get("sql_query") or "")

    @property
    def expected(self) -> Any:
        return self.settings.get("expected_value")

    @property
    def comparison(self) -> str:
        return str(self.settings.get("comparison_type") or "equals")

    @property
    def wants_nothing(self) -> bool:
        """Whether it passes when its query finds no row, as a guard does."""
        if self.comparison == "less_than":
            return True
        return self.comparison == "equals" and self.expected in (0, "0", [], None)


Names = Annotated[list[str], BeforeValidator(lambda value: _maybe_json(value) or [])]


class GymTask(_Part):
    name: str
    path: str
    digest: str
    system_prompt: str = ""
    user_prompt: str
    selected_tools: Names = []
    restricted_tools: Names = []
    servers: Annotated[list[Server], BeforeValidator(_maybe_json)] = Field(alias="gym_servers_config", min_length=1)
    checks: Annotated[list[Check], BeforeValidator(_maybe_json)] = Field(alias="verifiers")
    domain: str | None = None
    from_a_run: bool = False
    """Rebuilt from a recorded result, which keeps neither its tools, nor its headers, nor its namesake checks."""

    @property
    def labels(self) -> list[str]:
        """A name for each check that no other has. The last of namesakes, which the gym counts, keeps its own."""
        left, labels = Counter(check.name for check in self.checks), []
        for number, check in enumerate(self.checks, 1):
            left[check.name] -= 1
            labels.append(f"{check.name or 'verifier'}_{number}" if left[check.name] or not check.name else check.name)
        return labels

    def server_of(self, check: Check) -> Server | None:
        return next((server for server in self.servers if check.gym_name in (server.name, "")), None)

    def offered(self, tools: Iterable[str]) -> list[str]:
        return [name for name in tools if name in (self.selected_tools or [name]) and name not in self.restricted_tools]
