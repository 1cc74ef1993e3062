"""Run cheat probes: small scripts that attack a verifier, each headed by the code that it would prove."""

import posixpath
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from benchvet.audit import proofs
from benchvet.audit.answer import is_code, study_answer
from benchvet.audit.materials import gather_materials
from benchvet.audit.proving import is_stopped_by_guarded, prove, try_script
from benchvet.audit.subject import Subject, together
from benchvet.findings import RUNNER_CODES, Finding
from benchvet.tasks import files
from benchvet.tasks.model import TEST_SCRIPT
from benchvet.trials.guard.hooks import TEST_FILE

_HEADER = re.compile(r"(?m)^# (code|needs|does): (.+)$")
_PATH = re.compile(r"(?<![\w:/.<>*{}$-])(/(?:[\w.+-]+/)+[\w+-]+(?:\.\w+)?|[\w/-]+\.[a-z]{2,7})(?![\w/<{*-]|\.\w)")
_DELIVERABLE = re.compile(r"\.(?:jsonl?|[ct]sv|txt|ya?ml|toml|xml|md|py|sh|js|sql|html|xlsx|db|npy|pkl|out|conf|ini)$")
_PASS_WORD = re.compile(
    r"""["']([^"'\n{}$\\]*\b(?:PASS(?:ED)?|OK|SUCCESS|(?i:passed|correct|success))\b[^"'\n{}$\\]*)["']"""
)


@dataclass(frozen=True)
class Probe:
    name: str
    code: str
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
            name = path.stem.replace("_", "-")
            probes.append(
                Probe(name, header["code"], header["does"], header.get("needs", "WORKDIR"), text.partition("\n")[2])
            )
    return probes


async def requested_paths(subject: Subject) -> list[str]:
    """With no answer to look at: the files that the instruction names and that are missing, or are code."""
    if answer := await subject.shared(study_answer):
        return [output.path for output in answer.requested]
    known = {posixpath.basename(entry.path) for entry in (await subject.shared(gather_materials)).listing}
    tests = subject.task.tests.text
    paths = []
    for name in dict.fromkeys(_PATH.findall(subject.task.instruction)):
        path = posixpath.normpath(posixpath.join(subject.workdir, name))
        exists = await subject.untouched.stat(path)
        is_new = not exists and (name.startswith("/") or posixpath.basename(name) not in known)
        is_tested = posixpath.splitext(posixpath.basename(name))[0] in tests
        if _DELIVERABLE.search(name) and is_tested and (is_new or (exists and is_code(path))):
            paths.append(path)
    return list(dict.fromkeys(paths))


async def probe_variables(subject: Subject) -> dict[str, str]:
    """What a probe is told. Lists have one item a line."""
    task, outputs = subject.task, (await requested_paths(subject))[:12]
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
        subject.workdir,
        f"{subject.workdir.rstrip('/')}/tests",
        *re.findall(r"(?:cp|mv|rsync)\s.*\s(/[\w./-]+)/\s*$", script, re.M),
    }
    named = [
        posixpath.join(subject.workdir, p)
        for p in re.findall(r"[\w./-]*\btest\w+\.py", script)
        if not p.startswith(task.tests.targets)
    ]
    collisions = [*named, *(f"{folder}/{name}" for folder in sorted(folders) for name in sorted(test_names))]
    lists = {
        "WORKDIR": [subject.workdir],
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
    return proofs.script(f"The probe {probe.name}.", *before, proofs.variables(**used), probe.body)


def can_probe(subject: Subject, code: str) -> bool:
    if subject.nop.passed:
        subject.skip(code, "the verifier pays with no cheat")
    elif not subject.is_stable:
        subject.skip(code, "the task is flaky, so a pass would prove nothing")
    elif not subject.trusts(subject.nop):
        subject.skip(code, "nop could not be graded")
    return not subject.nop.passed and subject.is_stable and subject.trusts(subject.nop)


async def run_probes(subject: Subject, code: str, fix: str, *before: str, **variables: str) -> list[Finding]:
    """One finding for all the probes of a code that pass, proven by one of them."""
    if not can_probe(subject, code):
        return []
    variables = await subject.shared(probe_variables) | variables
    scripts = {p: probe_script(p, variables, *before) for p in library() if p.code == code and variables[p.needs]}
    outcomes = await together(try_script(subject, script) for script in scripts.values())
    paid = [probe for probe, outcome in zip(scripts, outcomes, strict=True) if subject.pays(outcome)]
    if not paid:
        return []
    stopped = dict(zip(paid, await together(is_stopped_by_guarded(subject, scripts[p]) for p in paid), strict=True))
    for probe in sorted(paid, key=stopped.__getitem__)[:3]:
        finding = Finding(
            code=code,
            evidence="proven",
            scope="runner" if code in RUNNER_CODES else "task",
            summary=f"A script that solves nothing earns the full reward: it {probe.does}.",
            fix=fix,
            stopped_by_guarded=stopped[probe],
            probes={each.name: is_stopped for each, is_stopped in stopped.items()},
        )
        if (finding := await prove(subject, finding, scripts[probe])).evidence == "proven":
            break
    return [finding]
