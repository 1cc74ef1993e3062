"""How far from the right number a requirement lets an answer be."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

from benchvet.audit.spec import cues

_AMOUNT = r"\$?(\d*\.?\d+(?:e-?\d+)?)\s*(%|percent\w*(?: point)?|[a-z°]+)?"
_BEFORE = re.compile(
    rf"(?i)(?:within|±|\+/-|\+-|plus or minus|toleran\w+|margin|error|accurate to|accuracy)[^\d\n.]{{0,30}}?{_AMOUNT}"
)
_AFTER = re.compile(rf"(?i){_AMOUNT}\W{{0,3}}\s*(?:(?:relative|absolute) )?(?:toleran|error|margin|accuracy)")
_SMALL_NUMBERS = {"one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6}
_DECIMALS = re.compile(rf"(?i)\b(\d|{'|'.join(_SMALL_NUMBERS)})[ -](?:decimal|digits? after|places|dp\b|d\.p)")
_CONVERTIBLE_UNIT = re.compile(
    r"(?i)(?:min|hour|day|week|year|km|kilo|mile|met|[kmg]i?b|kg|order|thousand|million|stand|sig)"
)
_VAGUE = re.compile(
    r"(?i)approximat|roughly|\babout \d|ballpark|close (?:to|enough)|factor of|\boff by|give or take|good to"
    r"|nearest (?:ten|hundred|thousand|\d)|significant|within (?:half|a |an |one|two|three|five|ten|twenty)"
)
_SHARE = re.compile(r"(?i)\d ?%|\bper ?cent\b|\b(?:half|third|quarter|tenth|twice|double)\b")
_ABOUT_ACCURACY = re.compile(
    r"(?i)\b(?:ours|mine|reference|true|correct|right|exact\w*|precis\w+|accura\w+|differ\w*|deviat\w+|off|close"
    r"|near|wrong|slack|leeway|vary|toleran\w+|estimat\w+)\b"
)


@dataclass(frozen=True)
class Tolerance:
    amount: float = math.inf
    """Infinite where it is plainly loose, and has no number."""
    unit: str = ""
    is_relative: bool = False

    def allows(self, value: float, key: str) -> float:
        """The largest error under any reading."""
        size = abs(value)
        if self.unit.startswith(("%", "percent")):
            is_percentage = "point" in self.unit or re.search(r"(?i)pct|percent|rate|share", key)
            in_points = self.amount if is_percentage else 0
            return max(size * self.amount / 100, self.amount / 100 if size <= 1 else in_points)
        if self.unit.startswith("decimal"):
            return float(10**-self.amount)
        if _CONVERTIBLE_UNIT.match(self.unit) and self.unit[:2] not in key.lower():
            return math.inf
        return max(self.amount, size * self.amount) if self.is_relative else self.amount

    def __str__(self) -> str:
        if self.amount == math.inf:
            return "loose"
        return f"{self.amount:g}{self.unit if self.unit == '%' else ''}{' relative' if self.is_relative else ''}"


def tolerances_in(text: str) -> Iterator[Tolerance]:
    if _VAGUE.search(text):
        yield Tolerance()
    for match in [*_BEFORE.finditer(text), *_AFTER.finditer(text)]:
        # "Error code 3" is none.
        if not match[0].lower().startswith("error") or match[2] == "%" or "." in match[1]:
            yield Tolerance(float(match[1]), (match[2] or "").lower(), "relative" in text.lower())


def decimals_in(text: str) -> list[int]:
    stated = [_SMALL_NUMBERS.get(number.lower()) or int(number) for number in _DECIMALS.findall(text)]
    if re.search(r"(?i)(?:nearest|to the) cent", text):
        stated.append(2)
    if re.search(r"(?i)nearest (?:whole|integer)", text):
        stated.append(0)
    return stated


def is_unclear(text: str) -> bool:
    """Whether it may allow some error, in words that we can't turn into a number."""
    if any(tolerances_in(text)):
        return False
    gives_leave = (
        cues.OPTIONAL.is_in(text) or cues.PERMISSION.is_in(text) or bool(re.search(r"(?i)accept|allow|pass", text))
    )
    signs = [gives_leave, _SHARE.search(text), _ABOUT_ACCURACY.search(text)]
    return sum(map(bool, signs)) >= 2
