"""An audit as SARIF 2.1.0, which code hosts show beside the task's lines."""

import json
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

from benchvet.audit.results import TaskAudit
from benchvet.audit.views import Audit
from benchvet.errors import UsageError
from benchvet.findings.model import Finding
from benchvet.report.audit_blocks import basis
from benchvet.report.explanations import explain_code
from benchvet.report.text import spelt_out
from benchvet.results.views import Results


def render(audit: Audit | Results) -> str:
    if not isinstance(audit, Audit):
        raise UsageError("SARIF holds findings, so it needs an audit and not a run")
    codes = sorted({finding.code for task in audit.tasks for finding in task.findings})
    gaps = [_message(f"{task.name} is unchecked: {task.reason}") for task in audit.tasks if task.verdict == "unchecked"]
    gaps += map(_message, basis(audit))
    run = {
        "tool": {"driver": {"name": "benchvet", "version": audit.benchvet_version, "rules": list(map(_rule, codes))}},
        "invocations": [
            {"executionSuccessful": True, "toolExecutionNotifications": [{"message": gap} for gap in gaps]}
        ],
        "results": [_result(task, finding) for task in audit.tasks for finding in task.findings],
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=1)


def _message(text: str) -> dict[str, str]:
    """In SARIF's plain text, brackets make a link and braces a placeholder."""
    return {"text": re.sub(r"[{}]", r"\g<0>\g<0>", re.sub(r"[\\\[\]]", r"\\\g<0>", spelt_out(text)))}


def _rule(code: str) -> dict[str, Any]:
    text = explain_code(code).markdown
    summary = " ".join(text.split("\n\n")[1].split())
    return {"id": code, "shortDescription": _message(summary), "help": {**_message(summary), "markdown": text}}


def _result(task: TaskAudit, finding: Finding) -> dict[str, Any]:
    # Code hosts need a file, so a finding with no line of its own stands at the top of the task's settings.
    settings = next((name for name in ("task.toml", "task.md") if Path(task.path, name).is_file()), "")
    path = Path(task.path, finding.location.file if finding.location else settings)
    is_near = path.is_relative_to(Path.cwd())
    uri = quote(bytes(path.relative_to(Path.cwd()))) if is_near else path.absolute().as_uri()
    region = {"startLine": finding.location.line if finding.location else 1}
    return {
        "ruleId": finding.code,
        "level": "error" if finding.is_defect else "warning" if finding.scope == "task" else "note",
        "message": _message(f"{task.name} ({finding.evidence}): {finding.summary} Fix: {finding.fix}"),
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}],
        "partialFingerprints": {"benchvet/v1": finding.id or finding.code},
        "suppressions": [{"kind": "inSource", "justification": finding.waived}] if finding.waived else [],
        "properties": {"task": task.name, "evidence": finding.evidence, "scope": finding.scope},
    }
