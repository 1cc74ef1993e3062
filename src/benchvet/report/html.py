"""An audit or a run as one page that needs no other file."""

import base64
import hashlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from benchvet.audit.results import TaskAudit
from benchvet.audit.views import Audit
from benchvet.documents import read_ends
from benchvet.findings.codes import CODES, GYM_CODES
from benchvet.findings.model import Finding
from benchvet.report import audit_blocks
from benchvet.report.blocks import percent, points
from benchvet.report.run_blocks import run_blocks
from benchvet.report.text import spelt_out
from benchvet.results.views import Results, grouped
from benchvet.runs.trial_result import TrialResult
from benchvet.traces.reading import trial_steps
from benchvet.trials.outcome import VERIFIER_LOG

_PAGE = Path(__file__).with_name("page")
# What is quoted from logs and trajectories shares this, so that a large job's page still opens at once.
_QUOTED_BYTES, _LEAST, _MOST = 12 << 20, 300, 8000
_MARKS = {"proven": "●", "suspected": "○", "waived": "w", "runner": "◆", "skipped": "\N{EN DASH}", "nothing found": "·"}


@dataclass(frozen=True)
class _Quoting:
    room: int

    @classmethod
    def among(cls, pieces: int) -> "_Quoting":
        return cls(max(_LEAST, min(_MOST, _QUOTED_BYTES // max(1, pieces))))

    def text(self, text: str) -> str:
        half = self.room // 2
        return text if len(text) <= self.room else f"{text[:half]}\n[... cut ...]\n{text[-half:]}"

    def log(self, folder: str | Path | None) -> str:
        return read_ends(f"{folder}/{VERIFIER_LOG}", self.room).decode(errors="replace") if folder else ""

    def finding_log(self, task: TaskAudit, finding: Finding) -> str:
        """Only from inside the audit's own folder, wherever that has been moved to."""
        return self.log(Path(task.folder, Path(finding.logs).name) if finding.logs and task.folder else None)


def _state(task: TaskAudit, code: str) -> str:
    states = {
        "waived" if f.waived else "runner" if f.scope == "runner" else f.evidence
        for f in task.findings
        if f.code == code
    }
    if not task.was_checked(code):
        states.add("skipped")
    return next((state for state in _MARKS if state in states), "nothing found")


def _visible(value: object) -> object:
    """Every value passes through this on its way into the page."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return "\n".join(map(spelt_out, value.replace("\r\n", "\n").expandtabs(4).split("\n")))
    return value


def _page(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_PAGE),
        autoescape=True,
        finalize=_visible,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(percent=percent, points=points)
    script, style = ((_PAGE / name).read_text(encoding="utf-8") for name in ("page.js", "page.css"))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return environment.get_template(template).render(
        script=Markup(script), style=Markup(style), digest=digest, **values
    )


def _audit(audit: Audit) -> str:
    found = Counter(code for task in audit.tasks for code in {f.code for f in task.findings})
    is_gym = any(task.kind == "gym" for task in audit.tasks)
    codes = [code for code in CODES if (code in GYM_CODES) == is_gym or code in found]
    order = {"defective": 0, "unchecked": 1, "clear": 2}
    suspected = Counter(code for task in audit.tasks for code in set(codes) if _state(task, code) == "suspected")
    return _page(
        "audit.html",
        audit=audit,
        tasks=sorted(audit.tasks, key=lambda task: order[task.verdict]),
        codes=codes,
        marks=_MARKS,
        state=_state,
        suspected=suspected,
        basis=audit_blocks.basis(audit),
        strength=audit_blocks.strength_facts,
        remedies=audit_blocks.remedies,
        facts=audit_blocks.task_facts,
        blocks=[*filter(None, audit_blocks.gap_blocks(audit))],
        quoting=_Quoting.among(2 * sum(len(task.findings) for task in audit.tasks)),
    )


def _ending(trial: TrialResult) -> str:
    return "passed" if trial.passed else "failed" if trial.status == "scored" else trial.status


def _run(results: Results) -> str:
    steps = {id(trial): trial_steps(Path(trial.folder)) if trial.folder else [] for trial in results.trials}
    return _page(
        "run.html",
        results=results,
        tasks=grouped(results.trials, lambda trial: trial.task),
        ending=_ending,
        steps=lambda trial: steps[id(trial)],
        blocks=[*filter(None, run_blocks(results, with_tasks=False))],
        quoting=_Quoting.among(len(steps) + 3 * sum(map(len, steps.values()))),
    )


def render(subject: Audit | Results) -> str:
    return _audit(subject) if isinstance(subject, Audit) else _run(subject)
