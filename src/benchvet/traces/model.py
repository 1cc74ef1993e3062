"""A trajectory, whatever its format."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]


@dataclass
class Call:
    name: str
    arguments: Json
    output: str = ""
    failed: bool = False
    kind: str = ""
    """ACP's, such as `read` or `execute`."""

    @property
    def shown(self) -> str:
        for key in ("command", "cmd", "keystrokes", "input"):
            if isinstance(text := self.arguments.get(key), str) and "path" not in self.arguments:
                return text
        return json.dumps(self.arguments, ensure_ascii=False)


@dataclass
class Step:
    number: int
    source: str
    text: str = ""
    calls: list[Call] = field(default_factory=list)


@dataclass
class Trace:
    steps: list[Step]
    workdir: str | None = None

    @property
    def instruction(self) -> str:
        """What the user said before the agent acted. Later user turns may be a terminal's output."""
        first_call = next((n for n, step in enumerate(self.steps) if step.calls), len(self.steps))
        return "\n".join(step.text for step in self.steps[:first_call] if step.source == "user")


def arguments_of(given: Any) -> Json:
    """Some writers store them as the JSON text that the model sent."""
    if isinstance(given, str) and given.lstrip().startswith("{"):
        with suppress(ValueError, RecursionError):
            given = json.loads(given)
    return given if isinstance(given, dict) else {"input": given} if given else {}
