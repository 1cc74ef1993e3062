"""Read the reward that a verifier wrote."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean

from benchvet.sandbox.protocol import Place
from benchvet.tasks.model import DEFAULT_RANGE
from benchvet.trials.outcome import Cause, Kind

VERIFIER_LOGS = "/logs/verifier"
REWARD_TEXT, REWARD_JSON = f"{VERIFIER_LOGS}/reward.txt", f"{VERIFIER_LOGS}/reward.json"
_MAX_BYTES = 1 << 20
_EXACT, _ROUNDING = 1e-9, 0.005


@dataclass(frozen=True)
class Reward:
    value: float
    parts: dict[str, float]
    is_mean: bool = False
    """A mean is the reward only if the reference earns the full reward on each of the parts."""


@dataclass(frozen=True)
class Reading:
    """How a task's reward files are read."""

    bounds: tuple[float, float] = DEFAULT_RANGE
    key: str | None = None
    """The user's choice."""
    json_wins: bool = False
    """Whether a `reward` key overrules reward.txt, as in Harbor."""
    text_names_it: bool = False
    """Whether reward.txt stands in for a missing `reward` key, as in BenchFlow."""

    def is_full(self, value: float) -> bool:
        return value >= self.bounds[1] - _EXACT


class _Unusable(Exception):
    def __init__(self, kind: Kind, detail: str) -> None:
        self.cause = Cause(kind, detail)


def unclear_mean(parts: Mapping[str, float]) -> Cause:
    listed = ", ".join(f"{key} {value:g}" for key, value in parts.items())
    return Cause(
        Kind.AMBIGUOUS_REWARD,
        f'reward.json has no "reward" key, and no reference is known to earn the full reward on each of its keys '
        f"({listed[:200]}); choose one with --reward-key",
    )


async def read_reward(place: Place, reading: Reading) -> Reward | Cause:
    return parse_reward(await place.get(REWARD_TEXT, _MAX_BYTES), await place.get(REWARD_JSON, _MAX_BYTES), reading)


def parse_reward(text: bytes | None, mapping: bytes | None, reading: Reading) -> Reward | Cause:
    try:
        if mapping is not None:
            return _from_both(_from_json(mapping), text, reading)
        if text is None:
            return Cause(Kind.NO_REWARD, "the verifier wrote neither reward.txt nor reward.json")
        value = _finite(_decoded(text, "reward.txt"), "reward.txt")
        return _within_bounds(Reward(value, {"reward": value}), reading)
    except _Unusable as error:
        return error.cause


def reward_from(rewards: Mapping[str, object], reading: Reading) -> Reward | Cause:
    """From what a runner has recorded."""
    try:
        return _from_both(rewards, None, reading)
    except _Unusable as error:
        return error.cause


def _from_both(values: Mapping[str, object], text: bytes | None, reading: Reading) -> Reward:
    is_chosen = reading.key in values
    if text is None or not text.strip() or is_chosen or (reading.json_wins and "reward" in values):
        return _within_bounds(_from_keys(values, reading), reading)
    stated = _finite(_decoded(text, "reward.txt"), "reward.txt")
    reward = _from_keys({"reward": stated, **values} if reading.text_names_it else values, reading)
    _within_bounds(reward, reading)
    # One of the two is often rounded.
    if abs(reward.value - stated) > _ROUNDING or reading.is_full(reward.value) != reading.is_full(stated):
        detail = f"the two files disagree: reward.txt says {stated:g}, and reward.json says {reward.value:g}"
        raise _Unusable(Kind.AMBIGUOUS_REWARD, detail)
    return reward


def _is_finite(value: object) -> bool:
    return isinstance(value, int | float) and abs(value) < 1e300


def _from_keys(values: Mapping[str, object], reading: Reading) -> Reward:
    numbers = {key: value for key, value in values.items() if isinstance(value, int | float)}
    parts = {key: float(value) for key, value in numbers.items() if _is_finite(value)}
    key = reading.key if reading.key and reading.key in values else "reward"
    if key in values:
        return Reward(_finite(values[key], f"{key!r} in reward.json"), parts)
    if reading.key:
        detail = f"reward.json has no key {reading.key!r}; it has {', '.join(values)[:200]}"
        raise _Unusable(Kind.AMBIGUOUS_REWARD, detail)
    # Beside a number, true and false are remarks.
    numbers = {key: value for key, value in numbers.items() if not isinstance(value, bool)} or numbers
    parts = {key: _finite(value, f"{key!r} in reward.json") for key, value in numbers.items()}
    if not parts:
        raise _Unusable(Kind.BAD_REWARD, "reward.json holds no number")
    return Reward(fmean(parts.values()), parts, is_mean=len(parts) > 1)


def _within_bounds(reward: Reward, reading: Reading) -> Reward:
    low, high = reading.bounds
    is_named = "reward" in reward.parts or reading.key in reward.parts
    for key, value in ({"the reward": reward.value} if is_named else reward.parts).items():
        if not low - _EXACT <= value <= high + _EXACT:
            cure = "state it as verifier.reward_range" if is_named else 'add a "reward" key, or give --reward-key'
            detail = f"{key} is {value:g}, outside the task's range of {low:g} to {high:g}; {cure}"
            raise _Unusable(Kind.AMBIGUOUS_REWARD, detail)
    return reward


def _decoded(data: bytes, name: str) -> str:
    if len(data) > _MAX_BYTES:
        raise _Unusable(Kind.BAD_REWARD, f"{name} is over the limit of {_MAX_BYTES >> 20} MiB")
    if text := data.decode("utf-8-sig", errors="replace").strip():
        return text
    raise _Unusable(Kind.NO_REWARD, f"{name} is empty")


def _finite(value: object, where: str) -> float:
    try:
        if isinstance(value, str | int | float) and math.isfinite(number := float(value)):
            return number
    except (ValueError, OverflowError):
        pass
    raise _Unusable(Kind.BAD_REWARD, f"{where} holds {str(value)[:80]!r}, which is not a finite number")


def _from_json(data: bytes) -> dict[str, object]:
    text = _decoded(data, "reward.json")
    try:
        values = json.loads(text)
    except (ValueError, RecursionError):
        values = None
    if not isinstance(values, dict):
        raise _Unusable(Kind.BAD_REWARD, f"reward.json holds {text[:80]!r}, which is not a JSON object")
    return values
