"""Which model to call, where, and within which limits."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from benchvet.errors import UsageError
from benchvet.records import Record

Api = Literal["openai", "anthropic", "google"]


@dataclass(frozen=True)
class Provider:
    api: Api
    prefixes: tuple[str, ...]
    base: str
    base_variable: str
    key_variable: str


OPENAI = Provider("openai", ("openai",), "https://api.openai.com/v1", "OPENAI_BASE_URL", "OPENAI_API_KEY")
ANTHROPIC = Provider(
    "anthropic", ("anthropic",), "https://api.anthropic.com", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"
)
GOOGLE = Provider(
    "google",
    ("google", "gemini"),
    "https://generativelanguage.googleapis.com",
    "GOOGLE_GEMINI_BASE_URL",
    "GEMINI_API_KEY",
)
PROVIDERS = (OPENAI, ANTHROPIC, GOOGLE)


@dataclass(frozen=True)
class ModelSettings:
    name: str
    base: str
    key_variable: str | None
    effort: str | None
    max_steps: int
    max_output_tokens: int
    retries: int
    timeout: float
    """Seconds that the endpoint may stay silent."""
    api: Api = "openai"

    @property
    def is_at_openai(self) -> bool:
        return (urlsplit(self.base).hostname or "").endswith((".openai.com", ".azure.com"))

    def key(self) -> str:
        if not self.key_variable:
            return ""
        if not (key := os.environ.get(self.key_variable, "").strip()):
            raise UsageError(f"the variable {self.key_variable} is not set; it must hold the API key")
        return key


class Usage(Record):
    requests: int = 0
    input_tokens: int = 0
    """Cached ones included."""
    cached_tokens: int = 0
    output_tokens: int = 0
    rate_limits: int = 0
    """Answers of 429, those that a retry got past included."""

    @classmethod
    def total(cls, usages: Sequence["Usage"]) -> "Usage":
        return cls(**{name: sum(getattr(usage, name) for usage in usages) for name in cls.model_fields})

    def __add__(self, other: "Usage") -> "Usage":
        return self.total([self, other])


FailureKind = Literal["agent", "provider", "rate-limit", "auth"]
ModelLimit = Literal["context_overflow", "max_tokens", "refusal"]
"""An end that is the model's own, so that its trial is graded and counts."""


class ModelError(Exception):
    """A model's attempt was spoiled, by its provider or by the program that drives it."""

    def __init__(self, kind: FailureKind, detail: str) -> None:
        super().__init__(detail)
        self.kind, self.detail = kind, detail
