"""Why each finding matters, with a bad and a good example."""

from pathlib import Path

from benchvet import traces
from benchvet.errors import UsageError
from benchvet.findings.codes import GYM_CODES, TASK_CODES, unknown_code
from benchvet.findings.rules import module_of
from benchvet.records import Record


class Explanation(Record):
    code: str
    markdown: str


def explain_code(code: str) -> Explanation:
    if code in TASK_CODES or code in GYM_CODES:
        rule = module_of("benchvet.gyms.rules" if code in GYM_CODES else "benchvet.audit.rules", code)
        return Explanation(code=code, markdown=f"# {code}\n\n{rule.__doc__}")
    pages = {page.stem: page for page in Path(traces.__file__).with_name("pages").glob("*.md")}
    if code not in pages:
        raise UsageError(unknown_code(code))
    return Explanation(code=code, markdown=pages[code].read_text(encoding="utf-8"))
