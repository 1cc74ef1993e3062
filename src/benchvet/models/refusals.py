"""What a provider's error means. Providers agree on no codes, so their wording counts too."""

import re

from benchvet.models.settings import FailureKind, ModelLimit

_LIMITS: dict[ModelLimit, re.Pattern[str]] = {
    "context_overflow": re.compile(
        r"(?i)context[_ ](?:length|window|size|limit)|(?:prompt|input) is too long|request_too_large"
        r"|input token count.*exceeds|maximum prompt length|reduce the length of the messages"
    ),
    "refusal": re.compile(
        r"(?i)content[_ ](?:policy|filter|management)|invalid_prompt|cyber_policy|usage polic|safety (?:system|measure)"
        r"|(?:was|been) flagged"
    ),
}
_NO_ACCOUNT = re.compile(
    r"(?i)API_KEY_INVALID|insufficient[_ ](?:quota|balance|credits|funds)|credit balance|billing_|no credits"
    r"|specified API usage limits"
)
_NO_IMAGES = re.compile(r"(?i)image|multi-?modal|vision")


def model_limit(status: int, text: str) -> ModelLimit | None:
    """`status` is 200 for an error within a reply."""
    if status in (401, 402, 429) or "rate_limit" in text:
        return None
    found = next((limit for limit, pattern in _LIMITS.items() if pattern.search(text)), None)
    return found or ("context_overflow" if status == 413 else None)


def failure_kind(status: int, text: str) -> FailureKind:
    """`auth` is any that every further request would meet too."""
    if status in (401, 402, 403) or _NO_ACCOUNT.search(text):
        return "auth"
    return "rate-limit" if status == 429 or (status == 200 and "rate_limit" in text) else "provider"


def may_be_about_images(status: int, text: str) -> bool:
    return status in (400, 404, 422, 500) and bool(_NO_IMAGES.search(text))
