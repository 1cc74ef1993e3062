"""The mechanical repairs of a gym's task. Each changes the task's record in place."""

import json
from collections.abc import Callable
from contextlib import suppress
from datetime import date

from benchvet.gyms.evidence import GymEvidence
from benchvet.gyms.format.loading import Json
from benchvet.gyms.rules import undefined_clock
from benchvet.gyms.rules.impossible_verifier import mistyped
from benchvet.gyms.rules.missing_tool import meant_tool


def _types(evidence: GymEvidence, record: Json, _: date | None) -> None:
    for item in evidence.items:
        expected, returned = item.check.expected, mistyped(evidence, item)
        settings = record["verifiers"][evidence.task.labels.index(item.label)]["validation_config"]
        if returned == "a number":
            with suppress(ValueError):
                if isinstance(number := json.loads(expected.lower()), int | float):
                    settings["expected_value"] = number + 0
        elif returned and isinstance(expected, int | float):
            settings["expected_value"] = str(expected)


def _namesakes(evidence: GymEvidence, record: Json, _: date | None) -> None:
    task = evidence.task
    for label, check, raw in zip(task.labels, task.checks, record["verifiers"], strict=True):
        if check.name:
            raw["name"] = label
        if not task.server_of(check) and len(task.servers) == 1:
            raw["gym_name"] = task.servers[0].name


def _tools(evidence: GymEvidence, record: Json, _: date | None) -> None:
    for holder in (record, *(raw.get("validation_config") or {} for raw in record["verifiers"])):
        if evidence.tools and (names := holder.get("selected_tools")):
            holder["selected_tools"] = [n if n in evidence.tools else meant_tool(n, evidence.tools) or n for n in names]


def _clock(evidence: GymEvidence, record: Json, today: date | None) -> None:
    if today and any(found.component != "verifier" for found in undefined_clock.clock_findings(evidence)):
        record["system_prompt"] = f"{evidence.task.system_prompt}\n\nToday is {today:%A}, {today}.".lstrip()


REPAIRS: dict[str, Callable[[GymEvidence, Json, date | None], None]] = {
    "types": _types,
    "namesakes": _namesakes,
    "tools": _tools,
    "clock": _clock,
}
CHANGE_WHAT_THE_AGENT_SEES = ("tools", "clock")
