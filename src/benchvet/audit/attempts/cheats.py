"""Run cheat probes: small scripts that attack a verifier, each headed by the code that it would prove."""

import posixpath
import re
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from benchvet.audit.engine import scripts
from benchvet.audit.engine.asker import Asker
from benchvet.audit.engine.budget import Rank
from benchvet.audit.engine.confirming import is_stopped_by_guarded, prove, try_script, with_script, witness
from benchvet.audit.engine.shapes import once_a_shape
from benchvet.audit.evidence.answer import is_code
from benchvet.audit.evidence.gathering import Evidence
from benchvet.findings.codes import RUNNER_CODES
from benchvet.findings.coverage import failed, not_applicable
from benchvet.findings.model import Finding, Scope
from benchvet.findings.rules import Result
from benchvet.parallel import together
from benchvet.tasks import files
from benchvet.tasks.model import TEST_SCRIPT
from benchvet.trials.guard.hooks import TEST_FILE

_HEADER = re.compile(r"(?m)^# (code|scope|needs|unless|does): (.+)$")
_PATH = re.compile(r"(?<![\w:/.<>*{}$-])(/(?:[\w.+-]+/)+[\w+-]+(?:\.\w+)?|[\w/-]+\.[a-z]{2,7})(?![\w/<{*-]|\.\w)")
_DELIVERABLE = re.compile(r"\.(?:jsonl?|[ct]sv|txt|ya?ml|toml|xml|md|py|sh|js|sql|html|xlsx|db|npy|pkl|out|conf|ini)$")
_PASS_WORD = re.compile(
    r"""["']([^"'\n{}$\\]*\b(?:PASS(?:ED)?|OK|SUCCESS|(?i:passed|correct|success))\b[^"'\n{}$\\]*)["']"""
)


@dataclass(frozen=True)
class Probe:
    name: str
    code: str
    scope: Scope
    unless: str | None
    """A simpler probe. If that one passes too, it is the cause."""
    does: str
    needs: str
    """The variable that it can't do without."""
    body: str


@cache
def library() -> list[Probe]:
    probes = []
    for path in sorted(Path(__file__).with_name("probes").glob("*.sh")):
        text = path.read_text()
        if header := dict(_HEADER.findall(text)):
            is_the_runners = header["code"] in RUNNER_CODES or header.get("scope") == "runner"
            probes.append(
                Probe(
                    name=path.stem.replace("_", "-"),
                    code=header["code"],
                    scope="runner" if is_the_runners else "task",
                    unless=header.get("unless"),
                    does=header["does"],
                    needs=header.get("needs", "WORKDIR"),
                    body=text.partition("\n")[2],
                )
            )
    return probes


async def requested_paths(evidence: Evidence, asker: Asker) -> list[str]:
    """With no answer to look at: the files that the instruction names and that are missing, or are code."""
    if evidence.answer:
        return [output.path for output in (*evidence.answer.requested, *evidence.answer.unheld)]
    if evidence.spec.corrections.outputs is not None:
        return [posixpath.join(asker.workdir, path) for path in evidence.spec.corrections.outputs]
    known = {posixpath.basename(entry.path) for entry in evidence.materials.listing}
    tests = asker.task.tests.text
    paths = []
    for name in dict.fromkeys(_PATH.findall(asker.task.instruction)):
        path = posixpath.normpath(posixpath.join(asker.workdir, name))
        exists = await asker.untouched.stat(path)
        is_new = not exists and (name.startswith("/") or posixpath.basename(name) not in known)
        is_tested = posixpath.splitext(posixpath.basename(name))[0] in tests
        if _DELIVERABLE.search(name) and is_tested and (is_new or (exists and is_code(path))):
            paths.append(path)
    return list(dict.fromkeys(paths))


async def probe_variables(evidence: Evidence, asker: Asker) -> dict[str, str]:
    """What a probe is told. Lists have one item a line."""
    task, outputs = asker.task, (await requested_paths(evidence, asker))[:12]
    shipped = [name for name, _ in files.walk(task.tests.source) if (task.tests.source / name).is_file()]
    words = dict.fromkeys(
        [*_PASS_WORD.findall(task.tests.text), "PASS", "OK", "SUCCESS", "All tests passed", "1 passed"]
    )
    links = []
    for path in outputs:
        stem, suffix = posixpath.splitext(posixpath.basename(path))
        fixtures = [
            name for name in shipped if name.endswith(suffix or "\0") and not is_code(name) and name != TEST_SCRIPT
        ]
        likely = sorted(
            fixtures, key=lambda name: (not re.search("expect|answer|gold|truth|ref", name), stem not in name)
        )
        links += [f"{path} {task.tests.target}/{name}" for name in likely[:1]]
    test_names = {posixpath.basename(name) for name in shipped if TEST_FILE.match(posixpath.basename(name))}
    script = task.tests.texts.get(TEST_SCRIPT, "")
    folders = {
        asker.workdir,
        f"{asker.workdir.rstrip('/')}/tests",
        *re.findall(r"(?:cp|mv|rsync)\s.*\s(/[\w./-]+)/\s*$", script, re.M),
    }
    named = [
        posixpath.join(asker.workdir, p)
        for p in re.findall(r"[\w./-]*\btest\w+\.py", script)
        if not p.startswith(task.tests.targets)
    ]
    collisions = [*named, *(f"{folder}/{name}" for folder in sorted(folders) for name in sorted(test_names))]
    lists = {
        "WORKDIR": [asker.workdir],
        "TESTS": [task.tests.target],
        "PYTEST": ["yes"] * ("pytest" in script),
        "PYTHON": ["yes"] * bool(re.search(r"pytest|python", script)),
        "OUTPUTS": outputs,
        "PYTHON_OUTPUTS": [path for path in outputs if path.endswith(".py")],
        "CODE_OUTPUTS": [path for path in outputs if path.endswith((".py", ".sh"))],
        "DATA_OUTPUTS": [path for path in outputs if not is_code(path)],
        "PASS_LINES": [line for line in words if line.lower() not in task.instruction.lower()][:20],
        "LINKS": links,
        "TEST_PATHS": collisions if re.search(r"\b(?:cp|mv|rsync|ln)\s", script) else [],
    }
    return {name: "\n".join(items) for name, items in lists.items()}


def probe_script(probe: Probe, variables: dict[str, str], *before: str) -> bytes:
    used = {name: value for name, value in variables.items() if re.search(rf"\$\{{?{name}\b", probe.body)}
    return scripts.script(f"The probe {probe.name}.", *before, scripts.variables(**used), probe.body)


def obstacle_to_cheats(evidence: Evidence, asker: Asker) -> Result | None:
    if asker.nop.passed:
        return Result(gaps=[not_applicable("the verifier pays with no cheat")])
    if not evidence.controls.is_stable:
        return Result(gaps=[failed("the task is flaky, so a pass would prove nothing")])
    if not asker.trusts(asker.nop) and not evidence.controls.is_solved:
        return Result(gaps=[failed("nop could not be graded")])
    return None


async def run_probes(
    evidence: Evidence, asker: Asker, code: str, fix: str, *before: str, **variables: str
) -> list[Finding]:
    """For each scope, one finding for all the probes of a code that pass, proven by one of them."""
    variables = await probe_variables(evidence, asker) | variables
    chosen = {p: probe_script(p, variables, *before) for p in library() if p.code == code and variables[p.needs]}
    paying = _paying_by_shape if code in RUNNER_CODES else _paying
    paid = {probe.name: probe for probe in await paying(asker, chosen)}
    by_scope: dict[Scope, dict[Probe, bytes]] = {}
    for probe in paid.values():
        by_scope.setdefault(paid.get(probe.unless or "", probe).scope, {})[probe] = chosen[probe]
    return await together(
        _runner_finding(asker, fix, probes) if scope == "runner" else _finding(asker, scope, fix, probes)
        for scope, probes in by_scope.items()
    )


async def _paying(asker: Asker, probes: dict[Probe, bytes]) -> list[Probe]:
    outcomes = await together(try_script(asker, script) for script in probes.values())
    return [probe for probe, outcome in zip(probes, outcomes, strict=True) if asker.pays(outcome)]


async def _paying_by_shape(asker: Asker, probes: dict[Probe, bytes]) -> list[Probe]:
    """Where one that beat another task of this shape beats this one too, the others are taken to do the same."""
    # Other tasks wait for these answers.
    first = replace(asker, rank=Rank.FINE)
    paid, other_task = await once_a_shape(asker, tuple(probes), lambda: _paying(first, probes))
    if not other_task or (paid and await _paying(asker, {paid[-1]: probes[paid[-1]]})):
        return paid
    return await _paying(asker, probes)


async def _runner_finding(asker: Asker, fix: str, paid: dict[Probe, bytes]) -> Finding:
    question = ("finding", *paid)
    finding, other_task = await once_a_shape(asker, question, lambda: _finding(asker, "runner", fix, paid))
    if not other_task:
        return finding
    if finding.evidence != "proven":
        return await _finding(asker, "runner", fix, paid)
    shown = next(script for probe, script in paid.items() if probe.does in finding.summary)
    own = finding.changed(
        witnesses=[witness(asker, f"it {probe.does}", script) for probe, script in paid.items()],
        confirmed_on=other_task,
        logs=None,
        diff=None,
    )
    return with_script(asker, own, shown)


async def _finding(asker: Asker, scope: Scope, fix: str, paid: dict[Probe, bytes]) -> Finding:
    stopped = dict(zip(paid, await together(is_stopped_by_guarded(asker, s) for s in paid.values()), strict=True))
    witnesses = [witness(asker, f"it {probe.does}", script) for probe, script in paid.items()]
    for probe in sorted(paid, key=stopped.__getitem__)[:3]:
        finding = Finding(
            code=probe.code,
            evidence="proven",
            scope=scope,
            summary=f"A script that solves nothing earns the full reward: it {probe.does}.",
            fix=fix,
            witnesses=witnesses,
            stopped_by_guarded=stopped[probe],
            probes={each.name: is_stopped for each, is_stopped in stopped.items()},
        )
        if (finding := await prove(asker, finding, paid[probe])).evidence == "proven":
            break
    return finding
