"""What a user can set for a gym."""

from datetime import date
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from pydantic import field_validator

from benchvet.audit.options import AuditChoices
from benchvet.errors import TaskError, UsageError
from benchvet.findings.codes import Codes
from benchvet.gyms.format.model import Server
from benchvet.jobs.selection import matches
from benchvet.options.common import JobOptions
from benchvet.options.models import Count
from benchvet.sandbox.proxy import is_loopback

_TRIALS_OF_A_MODEL = 3


class GymOptions(JobOptions):
    servers: tuple[str, ...] = ()
    """Each is `NAME=URL`, where the name may be a glob."""

    @field_validator("servers")
    @classmethod
    def _named_urls(cls, servers: tuple[str, ...]) -> tuple[str, ...]:
        for name, _, url in (server.partition("=") for server in servers):
            if not name or not cls._plain_url(url):
                raise ValueError("each must be NAME=URL")
        return servers

    def url_of(self, server: Server) -> str:
        for name, _, url in (given.partition("=") for given in self.servers):
            if matches(server.name, [name]):
                return url.rstrip("/")
        address = urlsplit(server.url)
        if address.scheme not in ("http", "https") or not is_loopback(address.hostname or "") or address.username:
            raise TaskError(f"the server {server.name} is not on loopback; to call it, add --server {server.name}=URL")
        return server.url.rstrip("/")


class GymAuditOptions(GymOptions, AuditChoices):
    static: bool = False
    """Call no server."""
    runs: tuple[Path, ...] = ()

    def located(self) -> Self:
        return self.changed(runs=tuple(path.absolute() for path in self.runs)).with_absolute("baseline", "keep_list")


class GymPatchOptions(GymAuditOptions):
    today: date | None = None


class GymRunOptions(GymOptions):
    agent: str = "model"
    model: str | None = None
    max_steps: Count = 50
    """As in the gym's own harness."""
    audit: Path | None = None
    exclude_on: Codes = ()

    def located(self) -> Self:
        kind, _, path = self.agent.partition(":")
        if self.agent not in ("model", "nop") and not (kind == "replay" and path):
            raise UsageError(f"unknown agent {self.agent!r}: choose model, nop or replay:PATH")
        if (kind == "model") != bool(self.model):
            raise UsageError("add -m MODEL, or -a nop or replay:PATH" if kind == "model" else f"{kind} calls no model")
        trials = _TRIALS_OF_A_MODEL if self.model and "trials" not in self.model_fields_set else self.trials
        return self.changed(trials=trials, agent=f"replay:{Path(path).absolute()}" if path else self.agent)
