"""An audit or a run as Markdown, for a pull request or a paper's appendix."""

import re
from collections.abc import Iterable, Iterator

from benchvet.audit.views import Audit
from benchvet.report.audit_blocks import change_blocks, gap_blocks, score_blocks
from benchvet.report.blocks import Block, names
from benchvet.report.run_blocks import run_blocks
from benchvet.report.text import spelt_out
from benchvet.results.views import Results

# Also what GitHub makes a link, a mention, an emoji or mathematics of.
_MARKUP = re.compile(r"[\\`*\[\]<>|&#!~$]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=^\d)[.)]|(?<=^\d\d)[.)]")
_LINKABLE = re.compile(r"@|:(?=//)|(?<=www)\.", re.IGNORECASE)


def escaped(text: str) -> str:
    return _LINKABLE.sub("\\g<0>\u200b", _MARKUP.sub(r"\\\g<0>", spelt_out(text).strip()))


def document(title: str, blocks: Iterable[Block]) -> str:
    parts = [f"# {escaped(title)}"]
    for block in filter(None, blocks):
        parts += [f"## {escaped(block.title)}"] * bool(block.title)
        if block.lines:
            parts.append("\n".join(f"- {escaped(line)}" for line in block.lines))
        if block.rows:
            header, *rows = (f"| {' | '.join(map(escaped, row))} |" for row in (block.header, *block.rows))
            parts.append("\n".join([header, "|---" * len(block.header) + "|", *rows]))
    return "\n\n".join(parts) + "\n"


def render(subject: Audit | Results) -> str:
    if isinstance(subject, Audit):
        return document("benchvet audit", _audit(subject))
    agents = dict.fromkeys(f"{t.agent} {t.agent_version}" for t in subject.trials if t.agent_version)
    digests = dict.fromkeys((t.task, t.task_digest or "", t.image or "") for t in subject.trials)
    versions = Block("Versions", [*subject.runners, *agents], ("task", "digest", "image"), list(digests))
    return document("benchvet results", [*run_blocks(subject), versions])


def _audit(audit: Audit) -> Iterator[Block]:
    yield from score_blocks(audit)
    if audit.since_baseline:
        yield from change_blocks(audit.since_baseline)
    rows = [
        (
            task.name,
            f.code,
            f.evidence + f" (waived: {f.waived})" * bool(f.waived),
            f.summary,
            f.requirement or "",
            f.fix,
        )
        for task in audit.tasks
        for f in task.findings
        if f.scope == "task"
    ]
    yield Block("Findings", (), ("task", "finding", "evidence", "summary", "the task says", "fix"), rows)
    shared = [f"{code}, on {len(tasks)} tasks: {names(tasks)}" for code, tasks in audit.runner_findings.items()]
    yield Block("Faults that depend on the runner's rules, and change no verdict", shared)
    yield from gap_blocks(audit)
    digests = [(t.name, t.verdict, f"{t.audited_at:%Y-%m-%d}", t.task_digest or "", t.image or "") for t in audit.tasks]
    yield Block(
        "Versions", [f"benchvet {audit.benchvet_version}"], ("task", "verdict", "date", "digest", "image"), digests
    )
