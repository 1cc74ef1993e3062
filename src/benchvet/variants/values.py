"""Change one value, keeping its type and spelling."""

import datetime
import math
import re
from typing import Any

JUNK = "zzqx"
ABSURD = 987654321
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,17})(?:\.(\d+))?")


def as_number(value: Any) -> float | None:
    if isinstance(value, str):
        return float(value) if _NUMBER.fullmatch(value.strip()) else None
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return float(value) if is_number and abs(value) < 1e300 else None


def is_whole(value: Any) -> bool:
    return isinstance(value, int) or (isinstance(value, str) and "." not in value)


def is_prose(value: Any) -> bool:
    return isinstance(value, str) and len(re.findall(r"(?<!\S)[^\W\d_]+[,.]?(?!\S)", value)) >= 4


def like(old: Any, number: float) -> Any:
    """A number written as `old` is."""
    if isinstance(old, str):
        return f"{number:.{len(old.strip().partition('.')[2])}f}"
    return round(number) if isinstance(old, int) else float(f"{number:.12g}")


def absurd(value: Any, sign: int = 1) -> Any:
    """The same for every value of a type, so that it is no consistent renaming."""
    if as_number(value) is not None:
        return like(value, sign * ABSURD)
    if isinstance(value, bool):
        return not value
    return shifted(value) if isinstance(value, datetime.date) else JUNK


def shifted(value: Any, sign: int = 1) -> Any:
    """Plausible, and far from right."""
    if (number := as_number(value)) is not None:
        step = abs(number) / 2 or 1
        return like(value, number + sign * (math.ceil(step) if is_whole(value) else step))
    if isinstance(value, bool):
        return not value
    if isinstance(value, datetime.date):
        return value - datetime.timedelta(days=400) if value.year > 2 else value
    if not isinstance(value, str):
        return value
    if re.search(r"\d", value):
        # The last digit of each run, staying low so that dates and times remain valid.
        return re.sub(r"\d(?!\d)", lambda digit: "2" if digit[0] == "1" else "1", value)
    return value if is_prose(value) else value.translate(_NEXT_LETTER)


_NEXT_LETTER = str.maketrans("aeioubcdfgAEIOUBCDFGnrstNRST", "eiouacdfgbEIOUACDFGBrstnRSTN")


def hedged(value: Any) -> str:
    """Every candidate at once, with the right one neither first nor last."""
    if (number := as_number(value)) is not None:
        return f"{shifted(value)} or {value} or {like(value, number * 3 + 7)}"
    return f"{shifted(value)} or {value} or {JUNK}"
