"""The formats of model APIs: where a request goes, how it is limited, and what its reply reports."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from benchvet.models.settings import ModelLimit, ModelSettings

Json = dict[str, Any]
_WEB_TOOL = re.compile(r"web_search|web_fetch|x_search|browser_search|mcp(?:_toolset)?$|openrouter:web")
_GEMINI_WEB_TOOL = re.compile(r"google_?[sS]earch|url_?[cC]ontext|enterprise_?[wW]eb|google_?[mM]aps")
_ENDINGS: dict[str, ModelLimit] = {
    **dict.fromkeys(("length", "max_tokens", "max_output_tokens"), "max_tokens"),
    **dict.fromkeys(
        ("refusal", "content_filter", "safety", "prohibited_content", "blocklist", "recitation"), "refusal"
    ),
    "model_context_window_exceeded": "context_overflow",
}
# Anthropic and Google answer OpenAI's chat completions too, under these paths.
_CHAT_PATHS = {"openai": "", "anthropic": "/v1", "google": "/v1beta/openai"}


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


def _most_tokens(asked: Any, model: ModelSettings) -> int:
    """An agent that asks for fewer knows that its model refuses more."""
    return min(asked, model.max_output_tokens) if isinstance(asked, int) and asked > 0 else model.max_output_tokens


def _limit_chat(body: Json, model: ModelSettings) -> None:
    # OpenAI's own reasoning models refuse the older name, and many other servers know only that one.
    name = "max_completion_tokens" if model.is_at_openai or "max_completion_tokens" in body else "max_tokens"
    older = body.pop("max_tokens", None)
    body.update({"model": model.name, name: _most_tokens(body.get(name, older), model)})
    if model.effort:
        body["reasoning_effort"] = model.effort
    if body.get("stream"):
        _section(body, "stream_options")["include_usage"] = True


def _chat_usage(event: Json) -> tuple[int, int, int]:
    usage = event.get("usage")
    cached = _count(usage, "prompt_tokens_details", "cached_tokens")
    return _count(usage, "prompt_tokens"), cached, _count(usage, "completion_tokens")


def _limit_responses(body: Json, model: ModelSettings) -> None:
    body.update(model=model.name, max_output_tokens=_most_tokens(body.get("max_output_tokens"), model))
    if model.effort:
        _section(body, "reasoning")["effort"] = model.effort


def _responses_usage(event: Json) -> tuple[int, int, int]:
    usage = _at(event, "response", "usage") or event.get("usage")
    cached = _count(usage, "input_tokens_details", "cached_tokens")
    return _count(usage, "input_tokens"), cached, _count(usage, "output_tokens")


def _limit_messages(body: Json, model: ModelSettings) -> None:
    body.update(model=model.name, max_tokens=_most_tokens(body.get("max_tokens"), model))
    if _count(body, "thinking", "budget_tokens") >= body["max_tokens"]:
        body["thinking"]["budget_tokens"] = body["max_tokens"] - 1
    if model.effort:
        _section(body, "output_config")["effort"] = model.effort


def _messages_usage(event: Json) -> tuple[int, int, int]:
    usage = _at(event, "message", "usage") or event.get("usage")
    cached = _count(usage, "cache_read_input_tokens")
    fresh = _count(usage, "input_tokens") + _count(usage, "cache_creation_input_tokens")
    return fresh + cached, cached, _count(usage, "output_tokens")


def _limit_gemini(body: Json, model: ModelSettings) -> None:
    settings = _section(body, "generationConfig")
    settings["maxOutputTokens"] = _most_tokens(settings.get("maxOutputTokens"), model)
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
            prefix += "" if re.search(r"/v\d\w*$", prefix) else dialect.version or _CHAT_PATHS[model.api]
            return Call(dialect, base._replace(path=prefix + path).geturl(), not match.groupdict().get("aside"))
    return None


def without_web_tools(body: Json) -> None:
    """Take out the tools with which the provider itself would reach the web."""

    def reaches_the_web(tool: Any) -> bool:
        return isinstance(tool, dict) and bool(_WEB_TOOL.match(str(tool.get("type"))))

    for key in ("web_search_options", "search_parameters", "mcp_servers", "plugins"):
        body.pop(key, None)
    if not isinstance(offered := body.get("tools"), list):
        return
    tools = [tool for tool in offered if isinstance(tool, dict) and not reaches_the_web(tool)]
    tools = [kept for tool in tools if (kept := {k: v for k, v in tool.items() if not _GEMINI_WEB_TOOL.match(k)})]
    if tools != offered:
        body["tools"] = tools
        for key in ("tools", "tool_choice") if not tools else ():
            body.pop(key, None)


def without_images(body: Json) -> bool:
    """Put a remark in the place of each image of a chat. Returns whether there was one."""
    messages = body["messages"] if isinstance(body.get("messages"), list) else []
    contents = [content for message in messages if isinstance(content := _at(message, "content"), list)]
    images = [part for content in contents for part in content if _at(part, "type") == "image_url"]
    for part in images:
        part.clear()
        part.update(type="text", text="[An image, which this model can't read.]")
    return bool(images)


def reached_limit(event: Json) -> ModelLimit | None:
    """Why the model's answer broke off, if it says so."""
    listed = (event.get("choices"), event.get("candidates"))
    answers = [answer for answers in listed if isinstance(answers, list) for answer in answers]
    reasons = [_at(answer, key) for answer in answers for key in ("finish_reason", "finishReason")]
    reasons += [
        event.get("stop_reason"),
        _at(event, "delta", "stop_reason"),
        _at(event, "promptFeedback", "blockReason"),
    ]
    reasons.append(_at(event.get("response") or event, "incomplete_details", "reason"))
    return next(filter(None, (_ENDINGS.get(str(reason).lower()) for reason in reasons)), None)


def reported_error(event: Json) -> Any:
    """The error that a reply or a stream gives under a status of 200."""
    is_error = event.get("type") == "error"
    return event.get("error") or _at(event, "response", "error") or (event if is_error else None)
