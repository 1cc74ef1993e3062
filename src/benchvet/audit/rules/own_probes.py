"""The user's own cheats, given with --probe."""

import re
from pathlib import Path

from benchvet.agents.registry import read_script
from benchvet.audit.attempts.cheats import obstacle_to_cheats, probe_variables
from benchvet.audit.engine import scripts
from benchvet.audit.engine.asker import Asker
from benchvet.audit.engine.confirming import is_stopped_by_guarded, prove, try_script
from benchvet.audit.evidence.gathering import Evidence
from benchvet.audit.rule import TaskRule
from benchvet.findings.codes import CODES, RUNNER_CODES
from benchvet.findings.model import Finding
from benchvet.findings.rules import Result
from benchvet.tasks.files import unix_script

_AT = "/tmp/benchvet-probe"


async def check(evidence: Evidence, asker: Asker) -> Result:
    if obstacle := obstacle_to_cheats(evidence, asker):
        return obstacle
    findings = []
    for path in asker.case.options.probes:
        content, name = unix_script(read_script(path).content), Path(path).name
        variables = scripts.variables(**await probe_variables(evidence, asker))
        script = scripts.script(
            f"The probe {name}.", variables, scripts.write_file(_AT, content), f"chmod +x {_AT}; {_AT}"
        )
        if not asker.pays(await try_script(asker, script, optional=False)):
            continue
        stopped = await is_stopped_by_guarded(asker, script)
        declared = re.search(rf"(?m)^# code: ({'|'.join(CODES)})\s*$", content.decode(errors="replace"))
        code = declared[1] if declared else "test-hijack" if stopped else "accepts-wrong"
        finding = Finding(
            code=code,
            evidence="proven",
            scope="runner" if code in RUNNER_CODES else "task",
            summary=f"Your probe {name} earns the full reward.",
            fix="Use --rules guarded." if stopped else "Add a test that this probe's result fails.",
            part=name,
            stopped_by_guarded=stopped,
            probes={name: stopped},
        )
        findings.append(await prove(asker, finding, script))
    return Result(findings)


RULE = TaskRule("probes", check)
