"""What an instruction asks for and leaves open, as far as its wording shows.

No model reads it, so every rule here leans toward leaving a task alone.
"""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

_OPTIONAL = (
    r"optional|\b(?:may|might)\b(?! (?:look|not))|if you (?:like|want|wish|prefer|need|find)|feel free"
    r"|you can|you are (?:free|welcome)"
    r"|you're (?:free|welcome)|up to you|not (?:be )?(?:required|checked|graded|tested|scored|verified|evaluated|read)"
    r"|n't (?:be )?(?:required|check|grade|test|score|matter|care|read|look)|no one|nobody|ignored|ungraded|scratch"
    r"|informational|nice to have|not (?:matter|care)|can be (?:left|omitted)"
    r"|need not (?:exist|write|include|create|provide|be (?:present|included|written|there))"
    r"|for (?:your|my|our) own|bonus"
)
_FREE = (
    rf"{_OPTIONAL}|free[- ]?(?:text|form)|own words|your (?:choice|choosing|own)|whatever|anything|arbitrary"
    r"|\bany\b(?! order)"
    r"|you (?:like|want|choose|prefer)|human|explain|explanation|descri(?:be|bing|ption of)|summar(?:i[sz]e|y of)"
    r"|sentence|paragraph|prose|justif|\bwhy\b|mention|random|unique id|non-?empty|short (?:note|summary|text)|brief"
)
_FREE_NAME = re.compile(
    r"(?i)note|comment|descri|explan|reason|rationale|remark|summary|message|justif|title|author|generat|creat|updated"
    r"|timestamp|elapsed|duration|runtime|uuid|\buid|run_id|method|approach|confidence|detail|evidence|recommend|seed"
)
_OPEN = re.compile(
    r"(?i)\bany (?!other|order|language|tool|librar|of the (?:files|inputs))(?:[\w-]+ ){0,3}?(?:valid|feasible|will do"
    r"|is (?:fine|ok|accept)|are (?:fine|accept)|works|that|which)|\bany (?:one|of them|such)\b"
    r"|\b(?:a|one) (?:valid|feasible)"
    r"|at (?:least|most)|no (?:more|less|fewer|larger|greater|longer) than|or (?:more|less|fewer|better|higher|lower)\b"
    r"|of your (?:choice|choosing)|\bchoose\b|\bpick\b"
    r"|(?:multiple|several|many|more than one) (?:\w+ )?(?:valid|correct|answer|solution|way)"
    r"|\bguesses\b|(?:may|can|allowed to|free to) (?:\w+ ){1,4}(?:candidates|alternatives|possibilities|attempts)"
    r"|(?:extra|additional|wrong|incorrect) \w+ (?:are|is) (?:fine|ok|allowed|ignored|not penali)"
    r"|as (?:many|much|few)\b.*\bas\b|not unique|accuracy (?:of|above|over)|recall|\bf1\b|random|\bsample\b"
    r"|up to you|you like"
    r"|no two|(?:can't|cannot|must not|may not|never) (?:share|overlap|exceed)|clash|\bassign\b|timetable|constraints"
    r"|m(?:ax|in)imi[sz]e|you decide|need not|does(?: not|n't) (?:have|need) to|must not exceed|between \d"
    r"|[≤≥]|[<>]= ?\d"
)
_COMPUTED = re.compile(
    r"(?i)\b(?:count|number of|how (?:many|much|long|often)|total|sum|mean|average|median|compute|calculate|ratio|rate"
    r"|percent|correlation|difference|frequency|maximum|minimum|largest|smallest|highest|lowest)"
)
_VAGUE = re.compile(
    r"(?i)approximat|roughly|\babout \d|ballpark|close (?:to|enough)|factor of|\boff by|give or take|good to"
)
_AMOUNT = r"\$?(\d*\.?\d+(?:e-?\d+)?)\s*(%|percent\w*(?: point)?|[a-z°]+)?"
_TOLERANCE = re.compile(
    rf"(?i)(?:within|±|\+/-|\+-|plus or minus|toleran\w+|margin|error|accurate to"
    rf"|accuracy)(?:[^\d\n.]{{0,30}}?{_AMOUNT})?"
)
_TOLERANCE_AFTER = re.compile(rf"(?i){_AMOUNT}\W{{0,3}}\s*(?:(?:relative|absolute) )?(?:toleran|error|margin|accuracy)")
_SMALL_NUMBERS = {"one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6}
_DECIMALS = re.compile(rf"(?i)\b(\d|{'|'.join(_SMALL_NUMBERS)})[ -](?:decimal|digits? after|places|dp\b|d\.p)")
_CONVERTIBLE_UNIT = re.compile(
    r"(?i)(?:min|hour|day|week|year|km|kilo|mile|met|[kmg]i?b|kg|order|thousand|million|stand|sig)"
)
_SHARED_FOLDER = re.compile(
    r"/usr/(?:local/)?(?:s?bin|lib|share|include)|/usr/local|/var/\w+|/var/(?:lib|cache)/(?:apt|dpkg).*|/(?:dev|bin)/.*"
    r"|/usr/bin/.*"
)
_CONNECTOR = re.compile(r"""(?i)[\s,/`"'*]*(?:and|or)?[\s,/`"'*]*""")


def named_paths(text: str) -> tuple[str, ...]:
    """The absolute paths in a text, less the folders that belong to the whole system."""
    paths = set(re.findall(r"(?<![\w/:])/[\w./+-]*\w", text))
    return tuple(path for path in paths if path.count("/") > 1 and not _SHARED_FOLDER.fullmatch(path))


def word(name: str) -> re.Pattern[str]:
    parts = [re.escape(part) for part in re.split(r"[\s_-]+", name.strip("@#")) if part]
    return re.compile(rf"(?i)(?<![^\W_]){'[ _-]'.join(parts) or '(?!)'}(?![^\W_])")


@dataclass(frozen=True)
class Brief:
    text: str

    @cached_property
    def sentences(self) -> list[str]:
        """With wrapped lines joined, and with a following "It ..." or list kept with what it speaks of."""
        joined = re.sub(r"(?<=[^\s:`{\[])\n[ \t]*(?=[A-Za-z(`/])(?!```)", " ", self.text)
        return re.split(
            r"(?<=[.!?])[ \t]+(?!It\b|Its\b|This\b|That\b|They\b|These\b|Th(?:e|at) (?:file|field)|[a-z(])|\n+", joined
        )

    def says(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.text, re.IGNORECASE))

    def names(self, name: str) -> bool:
        return bool(word(name).search(self.text))

    def names_file(self, path: str) -> bool:
        return bool(_file_name(path).search(self.text))

    def about_file(self, path: str) -> str:
        return " ".join(filter(_file_name(path).search, self.sentences))

    def file_is_optional(self, path: str) -> bool:
        return any(re.search(_OPTIONAL, said, re.I) for said in self._near(_file_name(path), _ANY_FILE, 80))

    def file_is_free_text(self, path: str) -> bool:
        return any(re.search(_FREE, said, re.I) for said in self._near(_file_name(path), _ANY_FILE, 120))

    def _near_key(self, key: str, siblings: Iterable[str]) -> list[str]:
        others = [
            word(other).pattern.removeprefix("(?i)") for other in sorted(siblings) if other != key and len(other) > 1
        ]
        return self._near(word(key), re.compile("|".join(others[:200]) or "(?!)", re.I), 50)

    def is_optional(self, key: str, siblings: Iterable[str]) -> bool:
        return any(re.search(_OPTIONAL, said, re.I) for said in self._near_key(key, siblings))

    def freedom_of(self, key: str, siblings: Iterable[str]) -> int:
        """2 if the key's value is optional or free, 1 if it may be, and 0 if nothing says so."""
        near = self._near_key(key, siblings)
        if any(re.search(_FREE, said, re.I) for said in near):
            return 2
        sentences = " ".join(filter(word(key).search, self.sentences))
        return (
            2
            if _FREE_NAME.search(key) and not re.search(r"(?i)exact|copied|verbatim", " ".join(near))
            else int(
                bool(
                    re.search(_OPTIONAL, sentences, re.I)
                    or self.says(r"\bonly\b[^.\n]*\b(?:is|are|be) (?:checked|graded|scored)")
                )
            )
        )

    def _near(self, name: re.Pattern[str], rivals: re.Pattern[str], before: int) -> list[str]:
        """The words around each mention of a name, up to the next mention of something else."""
        found = []
        for sentence in self.sentences:
            for match in name.finditer(sentence):
                others = [other for other in rivals.finditer(sentence) if not name.search(other[0])]
                start, end, cursor = 0, len(sentence), match.end()
                for other in others:
                    if other.end() <= match.start():
                        # What stands between two names belongs to the first, up to a comma or an "and".
                        gap = sentence[other.end() : match.start()]
                        start = start if _CONNECTOR.fullmatch(gap) else other.end() + _last_break(gap)
                    elif other.start() >= cursor:
                        gap = sentence[cursor : other.start()]
                        if not _CONNECTOR.fullmatch(gap):
                            end = cursor + (_last_break(gap) or len(gap))
                            break
                        cursor = other.end()
                found.append(
                    sentence[max(start, match.start() - before) : match.start()] + " " + sentence[match.end() : end]
                )
        return found

    @cached_property
    def is_open(self) -> bool:
        """Whether the task may have many right answers, or ask only for a good enough one."""
        return bool(_OPEN.search(re.sub(r"(?i)\bat least \w+ (?:decimal|significant|digit)", "", self.text)))

    def concerning(self, key: str, siblings: Iterable[str]) -> "Brief":
        """Without the sentences that speak only of other keys."""
        others = [word(other) for other in sorted(siblings)[:50] if other != key]
        kept = [s for s in self.sentences if word(key).search(s) or not any(other.search(s) for other in others)]
        return Brief("\n".join(kept))

    def determines(self, key: str, path: str) -> bool:
        """Whether a number is one that is counted or computed, so that it has only one right value."""
        said = " ".join(filter(word(key).search, self.sentences)) or self.about_file(path)
        return bool(_COMPUTED.search(f"{key.replace('_', ' ')} {said}"))

    def quotes(self, name: str) -> bool:
        """Whether the name stands as code, and not as a plain word or a part of a path."""
        code = " ".join(re.findall(r"`+([^`]+)`+", self.text))
        alone = rf"(?<![\w/-]){re.escape(name).replace('_', '[_-]')}(?![\w/-]|\.\w)"
        is_identifier = "_" in name.strip("_") and name in self.text
        return is_identifier or bool(re.search(alone, code) or re.search(rf"\b{re.escape(name)}\(", self.text))

    @cached_property
    def decimals(self) -> int | None:
        stated = [_SMALL_NUMBERS.get(number.lower()) or int(number) for number in _DECIMALS.findall(self.text)]
        stated += [2] * self.says(r"(?:nearest|to the) cent") + [0] * self.says(r"nearest (?:whole|integer)")
        return min(stated, default=None)

    def tolerance(self, value: float, key: str) -> float | None:
        """The largest error that any reading of the instruction allows: infinite if unclear, None if unstated."""
        allowed = [float("inf")] * (
            bool(_VAGUE.search(self.text)) or self.says(r"nearest (?:ten|hundred|thousand|\d)|significant")
        )
        for match in [*_TOLERANCE.finditer(self.text), *_TOLERANCE_AFTER.finditer(self.text)]:
            if not match[1]:
                spelt_out = re.match(
                    r"(?i)within (?:half|a |an |one|two|three|five|ten|twenty)", self.text[match.start() :]
                )
                allowed += [float("inf")] * bool(spelt_out)
            elif not match[0].lower().startswith("error") or match[2] == "%" or "." in match[1]:
                allowed.append(self._allowed(float(match[1]), (match[2] or "").lower(), abs(value), key))
        return max(allowed, default=float("inf") if self.says("estimat") else None)

    def _allowed(self, amount: float, unit: str, size: float, key: str) -> float:
        if unit.startswith(("%", "percent")):
            is_percentage = "point" in unit or re.search(r"(?i)pct|percent|rate|share", key)
            return max(size * amount / 100, amount / 100 if size <= 1 else amount if is_percentage else 0)
        if unit.startswith("decimal"):
            return float(10**-amount)
        if _CONVERTIBLE_UNIT.match(unit) and unit[:2] not in key.lower():
            return float("inf")
        return max(amount, size * amount if self.says("relative") else 0)


_ANY_FILE = re.compile(r"[\w/.-]*\w\.[A-Za-z]{2,7}\b")


def _file_name(path: str) -> re.Pattern[str]:
    name = posixpath.basename(path)
    # A name with no suffix is an ordinary word unless it is written as a path, as code or after "to".
    start = r"(?<![\w.-])" if "." in name else r"(?:(?<=[/`\"'])|(?<=to )|(?<=named )|(?<=called ))"
    return re.compile(rf"{start}{re.escape(name)}(?![\w/-]|\.\w)")


def _last_break(gap: str) -> int:
    return max((match.start() for match in re.finditer(r"[,;](?![^(]*\))|\band\b|\bplus\b", gap)), default=0)
