"""Read the reward that a verifier wrote."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass

from benchvet.sandbox.protocol import Place
from benchvet.tasks.model import Task
from benchvet.trials.outcome import Cause, Kind

VERIFIER_LOGS = "/logs/verifier"
REWARD_TEXT, REWARD_JSON = f"{VERIFIER_LOGS}/reward.txt", f"{VERIFIER_LOGS}/reward.json"
_MAX_BYTES = 1 << 20


@dataclass(frozen=True)
class Reward:
    value: float
    parts: dict[str, float]


async def read_reward(place: Place, task: Task) -> Reward | Cause:
    text, mapping = await place.get(REWARD_TEXT, _MAX_BYTES), await place.get(REWARD_JSON, _MAX_BYTES)
    try:
        return parse_reward(text, mapping, benchflow=task.layout == "benchflow")
    except LookupError as error:
        return Cause(Kind.NO_REWARD, str(error))
    except ValueError as error:
        return Cause(Kind.BAD_REWARD, str(error))


def parse_reward(text: bytes | None, mapping: bytes | None, *, benchflow: bool) -> Reward:
    """reward.json wins. BenchFlow lets it hold details too, and wants the two files to agree."""
    if mapping is None:
        if text is None:
            raise LookupError("the verifier wrote neither reward.txt nor reward.json")
        value = _from_text(text)
        return Reward(value, {"reward": value})
    parts = _from_json(mapping, only_numbers=not benchflow)
    if benchflow and text is not None:
        value = _from_text(text)
        if abs(parts.setdefault("reward", value) - value) > 1e-9:
            raise ValueError(f"reward.txt says {value:g} and reward.json says {parts['reward']:g}")
    return _combined(parts, needs_key=benchflow)


def reward_from(rewards: Mapping[str, object]) -> Reward | Cause:
    """From what another runner has recorded."""
    try:
        return _combined({k: _finite(v, repr(k)) for k, v in rewards.items() if isinstance(v, int | float)}, False)
    except ValueError as error:
        return Cause(Kind.BAD_REWARD, str(error))


def _combined(parts: dict[str, float], needs_key: bool) -> Reward:
    if "reward" in parts:
        return Reward(parts["reward"], parts)
    if needs_key or not parts or (len(parts) > 1 and not all(0 <= part <= 1 for part in parts.values())):
        raise ValueError(f'reward.json needs a "reward" key to give one score; it has {sorted(parts)}')
    return Reward(math.fsum(parts.values()) / len(parts), parts)


def _decoded(data: bytes, name: str) -> str:
    if text := data.decode("utf-8-sig", errors="replace").strip():
        return text
    raise LookupError(f"{name} is empty")


def _finite(value: str | float, where: str) -> float:
    try:
        if math.isfinite(number := float(value)):
            return number
    except (ValueError, OverflowError):
        pass
    raise ValueError(f"{where} holds {str(value)[:80]!r}, which is not a finite number")


def _from_text(data: bytes) -> float:
    return _finite(_decoded(data, "reward.txt"), "reward.txt")


def _from_json(data: bytes, only_numbers: bool) -> dict[str, float]:
    text = _decoded(data, "reward.json")
    try:
        values = json.loads(text)
    except (ValueError, RecursionError):
        values = None
    if not isinstance(values, dict):
        raise ValueError(f"reward.json holds {text[:80]!r}, which is not a JSON object")
    for key, value in values.items():
        if not isinstance(value, int | float) and (only_numbers or key == "reward"):
            raise ValueError(f"{key!r} in reward.json is not a number")
    return {k: _finite(v, f"{k!r} in reward.json") for k, v in values.items() if isinstance(v, int | float)}
