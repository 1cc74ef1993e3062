"""Find trajectories, and read each in its own format."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from benchvet.agents.trajectory import ATIF, LINES
from benchvet.documents import MAX_DATA_BYTES, parse_json, read_text
from benchvet.errors import UsageError
from benchvet.traces.formats import acp_lines, atif, claude, codex
from benchvet.traces.model import Json, Step, Trace

_FORMATS = (atif, claude, codex, acp_lines)
_NAMED_AS_ONE = re.compile(r"(?i)(?:trajectory|atif|transcript|^rollout-).*\.jsonl?$")
_LOOKS_LIKE_ONE = re.compile(
    rb'"ATIF-v|"tool_calls"|"source":\s*"(?:user|agent)"|"session_?[iI]d"|"type":\s*"(?:user_message|agent_message'
    rb'|agent_thought|tool_call|session_meta|response_item|thread\.started|assistant|user)"'
)
# A runner's own files, and its exports of a trajectory for training.
_NEVER = {"result.json", "config.json", "plan.json", "tasks.jsonl", "results.jsonl", "verifiers.jsonl", "adp.jsonl"}
SCRIPT = "agent/script"
"""All that a script agent's trial has for a trajectory."""
_STREAMS = ("claude-code.txt", "codex.txt")
_COPIES = (LINES, "agent/acp_trajectory.jsonl", ATIF, "trainer/atif.json", "artifacts/trajectory.json", SCRIPT)
"""The places where one trial records the same steps, best first."""
_HEAD_BYTES = 16 << 10


def find_trajectories(paths: Iterable[str | Path]) -> list[Path]:
    found: dict[Path, None] = {}
    for given in paths:
        path = Path(os.path.abspath(given))
        if not path.exists():
            raise UsageError(f"{given} does not exist")
        found |= dict.fromkeys(_under(path) if path.is_dir() else [path])
    return list(found)


def _under(root: Path) -> Iterator[Path]:
    repeats: set[Path] = set()
    for folder, children, names in os.walk(root):
        children[:] = sorted(name for name in children if name not in (".git", "node_modules"))
        if {"agent", "trajectory"} & set(children) and (copies := _copies(Path(folder))):
            repeats |= {*copies[1:], *(Path(folder, "agent", name) for name in _STREAMS)}
            repeats |= set(Path(folder, "agent/sessions").rglob("*.jsonl")) - set(Path(folder).rglob("subagents/*"))
        for name in sorted(names):
            is_candidate = (name.lower().endswith((".json", ".jsonl")) and name not in _NEVER) or name in (
                *_STREAMS,
                "script",
            )
            if is_candidate and (path := Path(folder, name)) not in repeats and _is_trajectory(path):
                yield path


def _copies(trial: Path) -> list[Path]:
    return [trial / name for name in _COPIES if (trial / name).is_file()]


def _is_trajectory(path: Path) -> bool:
    if _NAMED_AS_ONE.search(path.name) or path.name == "script":
        return path.name != "script" or path.match(SCRIPT)
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                head = file.read(_HEAD_BYTES)
            return bool(_LOOKS_LIKE_ONE.search(head)) and (path.suffix.lower() != ".json" or b'"steps"' in head)
    return False


def read_records(path: Path) -> tuple[list[Json], list[int]]:
    """Also gives the numbers of the lines that are not JSON, such as the last of a killed agent."""
    text, broken = read_text(path, MAX_DATA_BYTES), []
    if path.match(SCRIPT):
        command = f"python3 <<'SCRIPT'\n{text}\nSCRIPT" if "python" in text.partition("\n")[0] else text
        records: list[Any] = [{"type": "tool_call", "raw_input": {"command": command}}]
    elif path.suffix.lower() == ".json":
        records = whole if isinstance(whole := parse_json(text, path), list) else [whole]
    else:
        records = []
        for number, line in enumerate(text.split("\n"), 1):
            try:
                records.append(json.loads(line) if line.strip() else {})
            except (ValueError, RecursionError):
                records.append({})
                broken += [number] * (path.suffix.lower() == ".jsonl")
    return [record if isinstance(record, dict) else {} for record in records] if text.strip() else [], broken


def trace_from(records: list[Json], path: Path) -> Trace:
    try:
        module = next((module for module in _FORMATS if not records or module.recognises(records)), None)
        if module is None:
            raise UsageError(f"{path} is in no known format: ATIF, ACP lines, or a transcript of Claude Code or Codex")
        trace: Trace = module.read(records) if records else Trace([])
    except (LookupError, TypeError, AttributeError, RecursionError) as error:
        raise UsageError(f"{path} is damaged: {error!r}") from None
    return trace


def read_trajectory(path: Path) -> tuple[Trace, list[int]]:
    records, broken = read_records(path)
    return trace_from(records, path), broken


def trial_steps(trial: Path) -> list[Step]:
    for path in _copies(trial):
        with suppress(UsageError):
            return read_trajectory(path)[0].steps
    return []
