"""Why each finding matters, with a bad and a good example."""

from pathlib import Path

from benchvet.errors import UsageError
from benchvet.findings import unknown_code
from benchvet.records import Record


class Explanation(Record):
    code: str
    markdown: str


def explain_code(code: str) -> Explanation:
    pages = {page.stem: page for page in Path(__file__).with_name("explanations").glob("*.md")}
    if code not in pages:
        raise UsageError(unknown_code(code))
    return Explanation(code=code, markdown=pages[code].read_text(encoding="utf-8"))
