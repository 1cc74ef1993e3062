"""The options of every command that calls a model."""

import os
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from benchvet.errors import UsageError
from benchvet.models.settings import OPENAI, ModelSettings, Provider
from benchvet.records import Record

Count = Annotated[int, Field(ge=1)]
Multiplier = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class ModelOptions(Record):
    reviewer: str | None = None
    effort: Annotated[str, Field(pattern=r"^\w+$")] | None = None
    api_base: str | None = None
    api_key_env: str | None = None
    api_retries: Annotated[int, Field(ge=0)] = 6
    api_timeout: Multiplier = 600
    max_steps: Count = 100
    max_output_tokens: Count = 32768

    @field_validator("api_base")
    @classmethod
    def _plain_url(cls, base: str | None) -> str | None:
        if base is not None:
            url = urlsplit(base)
            if url.scheme not in ("http", "https") or not url.hostname or url.port == 0:
                raise ValueError("must be a URL such as http://127.0.0.1:8000/v1")
            if url.username or url.password or "key=" in url.query.lower():
                raise ValueError("must hold no credentials, since it is stored; use --api-key-env")
        return base

    @field_validator("api_key_env")
    @classmethod
    def _a_name(cls, name: str | None) -> str | None:
        if name is not None and not name.isidentifier():
            raise ValueError("must be the name of a variable, not the key itself")
        return name

    def model_settings(self, name: str, provider: Provider) -> ModelSettings:
        """An endpoint of the user's own may need no key."""
        try:
            base = self.api_base or self._plain_url(os.environ.get(provider.base_variable) or provider.base) or ""
        except ValueError as error:
            raise UsageError(f"{provider.base_variable} {error}") from None
        is_default = base == provider.base
        has_key = is_default or os.environ.get(provider.key_variable)
        return ModelSettings(
            name=name.removeprefix(provider.prefix) if is_default else name,
            base=base,
            key_variable=self.api_key_env or (provider.key_variable if has_key else None),
            effort=self.effort,
            max_steps=self.max_steps,
            max_output_tokens=self.max_output_tokens,
            retries=self.api_retries,
            timeout=self.api_timeout,
        )

    def settings_of(self, name: str | None) -> ModelSettings | None:
        """For a model that benchvet itself calls."""
        return self.model_settings(name, OPENAI) if name else None

    def check_key(self, *names: str | None) -> None:
        for model in filter(None, map(self.settings_of, names)):
            model.key()
