"""The formats of model APIs: where a request goes, how it is limited, and what its reply reports."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from benchvet.models.settings import ModelSettings

Json = dict[str, Any]


@dataclass(frozen=True)
class Dialect:
    route: re.Pattern[str]
    """Nothing else is forwarded: the same key would also open files, batches and billing."""
    version: str
    """Goes before the route, unless the base already ends in a version."""
    key_header: str
    limit: Callable[[Json, ModelSettings], None]
    usage: Callable[[Json], tuple[int, int, int]]
    """The input, cached and output tokens so far, as one reply or event gives them."""
    is_last: Callable[[Json], object]


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _count(value: Any, *keys: str) -> int:
    return found if isinstance(found := _at(value, *keys), int) else 0


def _section(body: Json, key: str) -> Json:
    section: Json = body[key] if isinstance(body.get(key), dict) else {}
    body[key] = section
    return section


def _any_has(items: Any, key: str) -> bool:
    return isinstance(items, list) and any(_at(item, key) for item in items)


def _limit_chat(body: Json, model: ModelSettings) -> None:
    # OpenAI's own reasoning models refuse the older name, and many other servers know only that one.
    is_openai = (urlsplit(model.base).hostname or "").endswith((".openai.com", ".azure.com"))
    name = "max_completion_tokens" if is_openai or "max_completion_tokens" in body else "max_tokens"
    body.pop("max_tokens", None)
    body.update({"model": model.name, name: model.max_output_tokens})
    if model.effort:
        body["reasoning_effort"] = model.effort
    if body.get("stream"):
        _section(body, "stream_options")["include_usage"] = True


def _chat_usage(event: Json) -> tuple[int, int, int]:
    usage = event.get("usage")
    cached = _count(usage, "prompt_tokens_details", "cached_tokens")
    return _count(usage, "prompt_tokens"), cached, _count(usage, "completion_tokens")


def _limit_responses(body: Json, model: ModelSettings) -> None:
    body.update(model=model.name, max_output_tokens=model.max_output_tokens)
    if model.effort:
        _section(body, "reasoning")["effort"] = model.effort


def _responses_usage(event: Json) -> tuple[int, int, int]:
    usage = _at(event, "response", "usage") or event.get("usage")
    cached = _count(usage, "input_tokens_details", "cached_tokens")
    return _count(usage, "input_tokens"), cached, _count(usage, "output_tokens")


def _limit_messages(body: Json, model: ModelSettings) -> None:
    body.update(model=model.name, max_tokens=model.max_output_tokens)
    if _count(body, "thinking", "budget_tokens") >= model.max_output_tokens:
        body["thinking"]["budget_tokens"] = model.max_output_tokens - 1
    if model.effort:
        _section(body, "output_config")["effort"] = model.effort


def _messages_usage(event: Json) -> tuple[int, int, int]:
    usage = _at(event, "message", "usage") or event.get("usage")
    cached = _count(usage, "cache_read_input_tokens")
    fresh = _count(usage, "input_tokens") + _count(usage, "cache_creation_input_tokens")
    return fresh + cached, cached, _count(usage, "output_tokens")


def _limit_gemini(body: Json, model: ModelSettings) -> None:
    settings = _section(body, "generationConfig")
    settings["maxOutputTokens"] = model.max_output_tokens
    if model.effort:
        _section(settings, "thinkingConfig").pop("thinkingBudget", None)
        settings["thinkingConfig"]["thinkingLevel"] = model.effort.upper()


def _gemini_usage(event: Json) -> tuple[int, int, int]:
    usage = event.get("usageMetadata")
    output = _count(usage, "candidatesTokenCount") + _count(usage, "thoughtsTokenCount")
    return _count(usage, "promptTokenCount"), _count(usage, "cachedContentTokenCount"), output


_DIALECTS = [
    Dialect(
        re.compile(r"/chat/completions"),
        "",
        "Authorization",
        _limit_chat,
        _chat_usage,
        lambda event: _any_has(event.get("choices"), "finish_reason"),
    ),
    Dialect(
        re.compile(r"/responses(?P<aside>/compact)?"),
        "",
        "Authorization",
        _limit_responses,
        _responses_usage,
        lambda event: event.get("type") in ("response.completed", "response.incomplete"),
    ),
    Dialect(
        re.compile(r"/messages(?P<aside>/count_tokens)?"),
        "/v1",
        "x-api-key",
        _limit_messages,
        _messages_usage,
        lambda event: event.get("type") == "message_stop",
    ),
    Dialect(
        re.compile(r"/models/.+:(?:generateContent|streamGenerateContent|(?P<aside>countTokens))"),
        "/v1beta",
        "x-goog-api-key",
        _limit_gemini,
        _gemini_usage,
        lambda event: _any_has(event.get("candidates"), "finishReason") or _at(event, "promptFeedback", "blockReason"),
    ),
]


@dataclass(frozen=True)
class Call:
    dialect: Dialect
    url: str
    is_step: bool
    """False for counting tokens and the like."""


def route(path: str, model: ModelSettings) -> Call | None:
    path = re.sub(r"^(?:/v1(?:beta)?)*", "", path)
    for dialect in _DIALECTS:
        if match := dialect.route.fullmatch(path):
            if path.startswith("/models/"):
                path = f"/models/{model.name}:{path.rpartition(':')[2]}"
            base = urlsplit(model.base)
            prefix = base.path.rstrip("/")
            prefix += "" if re.search(r"/v\d\w*$", prefix) else dialect.version
            return Call(dialect, base._replace(path=prefix + path).geturl(), not match.groupdict().get("aside"))
    return None


def reported_error(event: Json) -> Any:
    """The error that a reply or a stream gives under a status of 200."""
    is_error = event.get("type") == "error"
    return event.get("error") or _at(event, "response", "error") or (event if is_error else None)
