"""The answer depends on a today that is never stated.

## Why it matters

The task was right on the day that it was written, and is wrong on every other.

## Bad

```
Book bike 2 for tomorrow.
```

## Good

```
Today is Monday, 2026-03-02. Book bike 2 for tomorrow.
```
"""

import re

from benchvet.findings.model import Finding
from benchvet.gyms.evidence import GymEvidence, finding
from benchvet.gyms.rule import gym_rule

_DAY = r"(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_SPAN = r"(?:day|week|fortnight|month|quarter|year)s?"
_RELATIVE = re.compile(
    rf"(?i)\b(?:today|tonight|tomorrow|yesterday|(?<!the )(?:next|this|last|coming|upcoming) (?:{_DAY}|{_SPAN}|weekend"
    rf"|morning|afternoon|evening)"
    rf"|{_SPAN} (?:from (?:now|today)|ago)|in (?:\d+|a|one|two|three|four|six|ten) (?:business "
    rf"|working )?{_SPAN}|end of (?:the )?{_SPAN}"
    rf"|on {_DAY}(?!\W+(?:the )?(?:\d|{_MONTH})))\b"
)
_WINDOW = re.compile(
    rf"(?i)\b(?:(?:last|past|next|previous|older than|more than|within|over) (?:the )?(?:\d+|a|one|two|three"
    rf"|six|twelve) {_SPAN}"
    rf"(?! (?:of|from|after|before|long))|{_SPAN} ago|(?:due|expir\w+|scheduled|booked|arriving"
    rf"|starting) (?:for )?(?:today|tomorrow|this {_SPAN})"
    rf"|(?:ha(?:s|ve)|already) (?:expired|lapsed|passed)|(?:today|tomorrow|yesterday)'s)\b"
)
_NO_YEAR = re.compile(
    rf"(?i)\b(?:{_MONTH} \d\d?(?:st|nd|rd|th)?|\d\d?(?:st|nd|rd|th)? (?:of )?{_MONTH})\b(?!\W+\d{{4}})"
)
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_STATES_TODAY = re.compile(
    r"(?i)\b(?:today|current (?:date|time|day)|now|as of|it is|it's|the date is|reference date"
    r"|system date|sent|dated)\b[^\n]{0,50}?(?<!\d)(?:19|20)\d\d(?!\d)"
    r"|(?:19|20)\d\d[^.\n]{0,20}\b(?:is|as) (?:today|the current date)|\(today\)"
)
_DATE = re.compile(r"(?<!\d)(?:19|20)\d\d-\d\d(?:-\d\d)?")
_WRITE_TIME = re.compile(
    r"creat|updat|modif|delet|archiv|sent|post|logg|edit|clos|resolv|complet|cancel|timestamp|_at$(?<!start_at)(?<!starts_at)(?<!due_at)(?<!expires_at)(?<!ends_at)(?<!scheduled_at)"
)
_FIX = "State today's date in the policy, as `benchvet gym patch --today DATE` does, and use it in the checks."


async def check(evidence: GymEvidence) -> list[Finding]:
    return clock_findings(evidence)


def clock_findings(evidence: GymEvidence) -> list[Finding]:
    task, findings = evidence.task, []
    for item in evidence.items:
        if columns := [column for column in item.query.clock_columns if not _WRITE_TIME.search(column)]:
            summary = f"{item.label} compares {columns[0]} with the real clock, so its answer changes as the seed ages."
            findings.append(
                finding("undefined-clock", False, "verifier", summary, "Compare with a fixed, stated date.", item.label)
            )
    told = f"{task.user_prompt}\n{task.system_prompt}"
    has_clock = any(re.search(r"current_(?:date|time)|today|(?:^|_)now$", tool) for tool in evidence.offered)
    if findings or has_clock or _STATES_TODAY.search(told):
        return findings
    dates = {item.label: _DATE.findall(f"{item.check.query} {item.check.expected}") for item in evidence.items}
    fixed = {label: day for label, days in dates.items() for day in days if not _is_stated(day, told)}
    phrase = _RELATIVE.search(task.user_prompt) or (not _YEAR.search(told) and _NO_YEAR.search(task.user_prompt))
    if phrase and fixed:
        label, day = next(iter(fixed.items()))
        summary = f'The prompt says "{phrase[0]}" and no today is stated, but {label} needs {day}.'
        return [finding("undefined-clock", False, "task text", summary, _FIX, *fixed)]
    if (
        (window := _WINDOW.search(task.user_prompt))
        and not _YEAR.search(task.user_prompt)
        and any(map(_DATE.search, evidence.seeds))
    ):
        summary = (
            f'Which rows "{window[0]}" means depends on today, which is not stated, and the seed\'s dates are fixed.'
        )
        return [finding("undefined-clock", False, "state", summary, _FIX, *dates)]
    return []


def _is_stated(day: str, told: str) -> bool:
    number = day[8:].lstrip("0")
    return day in told or (
        day[:4] in told
        and bool(re.search(rf"(?i){_MONTH}\W+0?{number}(?!\d)|(?<!\d)0?{number}\w* (?:of )?{_MONTH}", told))
    )


RULE = gym_rule("undefined-clock", check)
