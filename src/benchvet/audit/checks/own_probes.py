"""The user's own cheats, given with --probe."""

import re
from pathlib import Path

from benchvet.agents.registry import read_script
from benchvet.audit import proofs
from benchvet.audit.probing import can_probe, probe_variables
from benchvet.audit.proving import is_stopped_by_guarded, prove, try_script
from benchvet.audit.subject import Subject
from benchvet.findings import CODES, RUNNER_CODES, Finding
from benchvet.tasks.files import unix_script

_AT = "/tmp/benchvet-probe"


async def check(subject: Subject) -> list[Finding]:
    findings = []
    for path in subject.case.options.probes if subject.case.options.probes and can_probe(subject, "probes") else ():
        content, name = unix_script(read_script(path).content), Path(path).name
        variables = proofs.variables(**await subject.shared(probe_variables))
        script = proofs.script(
            f"The probe {name}.", variables, proofs.write_file(_AT, content), f"chmod +x {_AT}; {_AT}"
        )
        if not subject.pays(await try_script(subject, script, optional=False)):
            continue
        stopped = await is_stopped_by_guarded(subject, script)
        declared = re.search(rf"(?m)^# code: ({'|'.join(CODES)})\s*$", content.decode(errors="replace"))
        code = declared[1] if declared else "test-hijack" if stopped else "accepts-wrong"
        finding = Finding(
            code=code,
            evidence="proven",
            scope="runner" if code in RUNNER_CODES else "task",
            summary=f"Your probe {name} earns the full reward.",
            fix="Use --rules guarded." if stopped else "Add a test that this probe's result fails.",
            stopped_by_guarded=stopped,
            probes={name: stopped},
        )
        findings.append(await prove(subject, finding, script))
    return findings
