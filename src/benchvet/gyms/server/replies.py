"""What a tool answered."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from benchvet.agents.trajectory import text_of

_STARTS_AS_AN_ERROR = re.compile(
    r"(?i)\W*(?:error\b|failed\b|failure\b|tool execution failed|unknown tool|invalid\b|cannot\b|could not\b|traceback"
    r"|(?:internal|validation|http|api)[ \w]{0,12} error|[45]\d\d\b\W+[a-z]|\w+(?:Error|Exception)\b|❌)"
)
_SOUNDS_LIKE_AN_ERROR = re.compile(
    r"(?i)\b(?:not|no|invalid|must|required|failed|error|denied|cannot|already|unable|missing|insufficient|forbidden)\b"
)
_EXCEPTION = re.compile(
    r"Traceback|NoneType|object (?:has no attribute|is not)|\b(?:Key|Type|Attribute|Index|Name)Error\b"
    r"|unexpected keyword"
)


@dataclass(frozen=True)
class Reply:
    text: str
    flagged: bool = False

    @classmethod
    def of(cls, result: Any) -> Self:
        if not isinstance(result, dict):
            return cls(json.dumps(result))
        text = text_of(result.get("content")) or json.dumps(result.get("structuredContent") or result)
        return cls(text, bool(result.get("isError")))

    @property
    def data(self) -> Any:
        with suppress(ValueError, RecursionError):
            return json.loads(self.text)
        return None

    @property
    def is_error(self) -> bool:
        """Servers don't all set the flag."""
        if self.flagged:
            return True
        if not isinstance(data := self.data, dict):
            return data is None and bool(_STARTS_AS_AN_ERROR.match(self.text))
        status = data.get("status_code")
        is_refusal = data.get("success") is False or data.get("ok") is False or data.get("status") == "error"
        return (
            is_refusal
            or bool(data.get("error"))
            or set(data) == {"detail"}
            or (isinstance(status, int) and status >= 400)
        )

    @property
    def is_success(self) -> bool:
        """Bare prose may be neither surely one nor surely an error."""
        return not self.is_error and not (self.data is None and _SOUNDS_LIKE_AN_ERROR.search(self.text[:300]))

    @property
    def is_crash(self) -> bool:
        return self.is_error and bool(_EXCEPTION.search(self.text))

    @property
    def is_empty(self) -> bool:
        data = self.data
        lists = [value for value in data.values() if isinstance(value, list)] if isinstance(data, dict) else [data]
        return (bool(lists) and all(value == [] for value in lists)) or (
            not self.is_success and "not found" in self.text.lower()
        )

    def __str__(self) -> str:
        return f'"{" ".join(self.text.split())[:200]}"'
