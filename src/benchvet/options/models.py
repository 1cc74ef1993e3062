"""The options of every command that calls a model."""

import os
from collections.abc import Sequence
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from benchvet.errors import UsageError
from benchvet.models.settings import PROVIDERS, Api, ModelSettings, Provider
from benchvet.records import Record

Count = Annotated[int, Field(ge=1)]
Multiplier = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class ModelOptions(Record):
    reviewer: str | None = None
    effort: Annotated[str, Field(pattern=r"^\w+$")] | None = None
    api_base: str | None = None
    api: Api | None = None
    """Whose format the endpoint speaks. It is settled along with `api_base`."""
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

    def _provider(self, name: str, spoken: Sequence[Provider]) -> Provider:
        """A prefix chooses, as in Harbor, unless the user has a gateway that knows models by such names."""
        usual, prefix = spoken[0], name.partition("/")[0] if "/" in name else None
        if self.api_base or not prefix:
            return next((each for each in spoken if each.api == self.api), usual)
        named = next((each for each in spoken if prefix in each.prefixes), None)
        has_gateway = os.environ.get(usual.base_variable)
        if named and (not has_gateway or os.environ.get(named.base_variable)):
            return named
        if not has_gateway:
            known = " or ".join(f"{each.prefixes[0]}/" for each in spoken)
            raise UsageError(f"the model {name} needs --api-base: with none, only {known} can start its name here")
        return usual

    def model_settings(self, name: str, spoken: Sequence[Provider]) -> ModelSettings:
        """`spoken` are the providers whose format the caller speaks. An endpoint of the user's own may need no key."""
        provider = self._provider(name, spoken)
        try:
            base = self.api_base or self._plain_url(os.environ.get(provider.base_variable) or provider.base) or ""
        except ValueError as error:
            raise UsageError(f"{provider.base_variable} {error}") from None
        is_default = base == provider.base
        has_key = is_default or os.environ.get(provider.key_variable)
        prefix, _, bare = name.partition("/")
        was_chosen_by_prefix = provider is not spoken[0] and not self.api_base
        return ModelSettings(
            name=bare if bare and prefix in provider.prefixes and (is_default or was_chosen_by_prefix) else name,
            api=provider.api,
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
        return self.model_settings(name, PROVIDERS) if name else None

    def check_key(self, *names: str | None) -> None:
        for model in filter(None, map(self.settings_of, names)):
            model.key()
