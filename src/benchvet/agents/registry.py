"""The agents, by the name that `-a` takes."""

import re
from dataclasses import replace
from pathlib import Path

from benchvet.agents.harnesses import HARNESSES, Harness, own_command
from benchvet.agents.protocol import Agent
from benchvet.agents.scripted import Script, nop, oracle
from benchvet.errors import UsageError

CONTROLS: dict[str, Agent] = {"oracle": oracle, "nop": nop}
"""These test the task. Their rewards say nothing about any model."""
_OTHER_RUNNERS_NAMES = {
    "claude-code": "claude",
    "claude-agent-acp": "claude",
    "codex-acp": "codex",
    "gemini-cli": "gemini",
}


def read_script(path: str | Path) -> Script:
    try:
        return Script(Path(path).expanduser().read_bytes())
    except OSError as error:
        raise UsageError(f"the script {path} can't be read: {error.strerror}") from None


def find_agent(name: str) -> Agent | Harness:
    if name in CONTROLS:
        return CONTROLS[name]
    if name.startswith("script:"):
        return read_script(name.removeprefix("script:"))
    if name.startswith("acp:") and name.removeprefix("acp:").strip():
        return own_command(name.removeprefix("acp:"))
    program, at, version = name.partition("@")
    program = _OTHER_RUNNERS_NAMES.get(program, program)
    if program in HARNESSES:
        if at and not re.fullmatch(r"\d+\.\d+\.\d+[\w.-]*", version):
            raise UsageError(f"{name!r} must give an exact version, such as {program}@{HARNESSES[program].version}")
        return replace(HARNESSES[program], version=version or HARNESSES[program].version)
    raise UsageError(f"unknown agent {name!r}: choose {', '.join([*CONTROLS, *HARNESSES])}, acp:COMMAND or script:FILE")
