"""The agents, by the name that `-a` takes."""

from pathlib import Path

from benchvet.agents.protocol import Agent
from benchvet.agents.scripted import Script, nop, oracle
from benchvet.errors import UsageError

CONTROLS: dict[str, Agent] = {"oracle": oracle, "nop": nop}
"""These test the task. Their rewards say nothing about any model."""


def read_script(path: str | Path) -> Script:
    try:
        return Script(Path(path).expanduser().read_bytes())
    except OSError as error:
        raise UsageError(f"the script {path} can't be read: {error.strerror}") from None


def find_agent(name: str) -> Agent:
    if name in CONTROLS:
        return CONTROLS[name]
    if name.startswith("script:"):
        return read_script(name.removeprefix("script:"))
    raise UsageError(f"unknown agent {name!r}: choose {', '.join(CONTROLS)} or script:FILE")
