"""What a model is asked to judge: BenchFlow's review rubrics, and the rubrics of its judge verifiers."""

import json
import tomllib
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from benchvet.errors import TaskError
from benchvet.records import Record
from benchvet.tasks.files import read_text


class Criterion(Record):
    name: str
    guidance: str
    lowest: float = 0
    highest: float = 1
    weight: float = Field(1, gt=0)
    is_blocker: bool = False


class Rubric(Record):
    is_verifier: bool
    """Whether it gives the reward by itself. If not, it reviews work that has passed the tests."""
    criteria: list[Criterion] = Field(min_length=1)
    aggregation: Literal["weighted_mean", "all_pass", "any_pass", "threshold"] = "weighted_mean"
    threshold: float = 0.7
    input_dir: str | None = None
    context: str = ""


def _read(task: Path, relative: str) -> dict[str, Any]:
    try:
        return dict((tomllib.loads if relative.endswith(".toml") else json.loads)(read_text(task, relative)))
    except (ValueError, TypeError) as error:
        raise TaskError(f"{relative} is not a valid rubric: {error}") from None


def review_rubric(task: Path, tests: Path) -> Rubric | None:
    """Only the form with blockers and weights takes part in the reward."""
    path = next((folder / "rubric.json" for folder in (tests, task) if (folder / "rubric.json").exists()), None)
    listed = _read(task, str(path.relative_to(task))).get("criteria") if path else None
    if not isinstance(listed, list) or not any(isinstance(item, dict) and "blocker" in item for item in listed):
        return None
    criteria = []
    for item in listed:
        match item:
            case {"name": name, "guidance": guidance, "blocker": 0 | 1 as blocker, "weight": int(weight)} if (
                1 <= weight <= 10
            ):
                criteria.append(
                    Criterion(
                        name=name, guidance=guidance, highest=2 - blocker, weight=weight, is_blocker=bool(blocker)
                    )
                )
            case _:
                raise TaskError(
                    "each criterion of rubric.json needs name, guidance, blocker (0 or 1) and weight (1 to 10)"
                )
    if all(criterion.is_blocker for criterion in criteria):
        raise TaskError("rubric.json needs a criterion that is no blocker")
    return Rubric(is_verifier=False, criteria=criteria)


def judge_rubric(task: Path, relative: str, settings: dict[str, Any]) -> Rubric:
    values, criteria = _read(task, relative), []
    try:
        for number, item in enumerate(values.get("criterion") or values.get("criteria") or (), 1):
            scales = {
                "binary": (0, 1),
                "likert": (1, item.get("points", 5)),
                "numeric": (item.get("min", 0), item.get("max", 100)),
            }
            (lowest, highest), name = (
                scales[item.get("type", "binary")],
                item.get("name") or item.get("id") or f"c{number}",
            )
            guidance = item.get("match_criteria") or item["description"]
            criteria.append(
                Criterion(name=name, guidance=guidance, lowest=lowest, highest=highest, weight=item.get("weight", 1))
            )
    except (LookupError, AttributeError) as error:
        raise TaskError(f"{relative} is not a valid rubric: {error!r}") from None
    where = {"input_dir": settings.get("input_dir") or "/app", "context": settings.get("context") or ""}
    return Rubric.model_validate({**values.get("scoring", {}), "is_verifier": True, "criteria": criteria, **where})
