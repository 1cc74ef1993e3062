"""Why each finding matters, with a bad and a good example."""

from pathlib import Path

from benchvet.errors import UsageError
from benchvet.findings import CODES, unknown_code
from benchvet.records import Record


class Explanation(Record):
    code: str
    markdown: str


def explain_code(code: str) -> Explanation:
    if code not in CODES:
        raise UsageError(unknown_code(code))
    text = (Path(__file__).with_name("explanations") / f"{code}.md").read_text(encoding="utf-8")
    return Explanation(code=code, markdown=text)
