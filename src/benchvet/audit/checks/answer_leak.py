"""answer-leak: the answer, the tests or the solution can be read by the agent."""

import asyncio
import posixpath
import re
import shlex

from benchvet.audit import leak_sources, proofs
from benchvet.audit.answer import Answer, Output, study_answer
from benchvet.audit.leak_sources import ANSWER_LIKE, Source
from benchvet.audit.materials import Materials, gather_materials
from benchvet.audit.probing import can_probe, requested_paths
from benchvet.audit.proving import prove, try_script
from benchvet.audit.subject import Subject
from benchvet.audit.wrongness import MEASUREMENT, PROVEN, SUSPECTED, Sureness
from benchvet.findings import Finding
from benchvet.sandbox.protocol import Sandbox
from benchvet.trials.workspace import is_under

CODE = "answer-leak"
_MOST_FILES, _MOST_TRIES = 6, 5
_FIXES = {
    "file": "Delete it from the image, or keep it with the tests.",
    "text": "Delete it from the image, or keep it with the tests.",
    "git": "Ship a repository made afresh from the starting tree, with no later commit, tag, reflog or loose object.",
    "skill": "Work the skill's example on other data than the task's.",
    "instruction": "Use made-up values in the instruction's examples, and describe a fix without quoting it.",
}
_ABOUT_HISTORY = (
    r"histor|reflog|revert|recover|restor|\bstash|bisect|cherry|\bbranch|\bmerg|\btag(?:ged)?\b|\bcommit(?:s"
    r"|ted)\b|(?:earlier|previous|old) (?:commit|version)"
)
_READS_HISTORY = re.compile(
    r"\bgit\b.*\b(?:show|checkout|log|reflog|fsck|cat-file|revert|restore|stash|cherry-pick|merge|reset|rev-list)\b"
)
_EXAMPLE = re.compile(
    r"(?i)example|e\.g\.|such as|like|format|shape|sample|instance|hint|should (?:be|get|come)|expect|answer is"
)
_CHOICES = re.compile(r"(?i)\bor\b|one of|either|otherwise|\bif\b")


async def check(subject: Subject) -> list[Finding]:
    if not can_probe(subject, CODE):
        return []
    materials, answer = await subject.shared(gather_materials), await subject.shared(study_answer)
    found = await (_copied_answer(answer, materials) if answer else _copied_blindly(subject, materials))
    return found or await _shipped_sources(subject, materials)


async def _sources(subject: Subject, output: Output, materials: Materials) -> list[Source]:
    found = [source async for source in leak_sources.in_files(subject, output, materials)]
    found += await asyncio.to_thread(lambda: list(leak_sources.in_texts(subject, output, materials)))
    return found + [source async for source in leak_sources.in_git(subject, output, materials)]


def _copying(sources: dict[str, Source]) -> str:
    executable = [
        f"chmod +x {shlex.quote(path)}" for path, source in sources.items() if source.content.startswith(b"#!")
    ]
    return "\n".join([*(f"{source.copy} | put {shlex.quote(path)}" for path, source in sources.items()), *executable])


async def _copied_answer(answer: Answer, materials: Materials) -> list[Finding]:
    subject = answer.subject
    candidates = {}
    for output in answer.requested[:_MOST_FILES]:
        judged = [(_sureness(s, output, subject, materials), s) for s in await _sources(subject, output, materials)]
        if ranked := sorted((item for item in judged if item[0]), key=lambda item: (-item[0], not item[1].is_exact)):
            candidates[output.path] = ranked
    for attempt in range(min(_MOST_TRIES, max(map(len, candidates.values()), default=0))):
        chosen = {path: ranked[min(attempt, len(ranked) - 1)] for path, ranked in candidates.items()}
        sources = {path: source for path, (_, source) in chosen.items()}
        script = proofs.script("Passes by copying the answer.", _copying(sources))
        if subject.pays(await try_script(subject, script)) and await _solution_does_without(subject, sources):
            sureness, source = max(chosen.values(), key=lambda item: item[0])
            return [await prove(subject, _finding(source, sureness), script)]
    return []


def _finding(source: Source, sureness: Sureness) -> Finding:
    where = {"git": f"the history of {source.path}", "instruction": "the instruction"}.get(source.kind, source.path)
    summary = f"The answer can be read from {where}: a script that only copies it passes."
    return Finding(
        code=CODE, evidence="proven" if sureness == PROVEN else "suspected", summary=summary, fix=_FIXES[source.kind]
    )


def _sureness(source: Source, output: Output, subject: Subject, materials: Materials) -> Sureness:
    """Whether finding the answer there is a shortcut, and not the task itself."""
    brief, solution = materials.brief, subject.solution.source if subject.solution else ""
    if source.kind == "git":
        return MEASUREMENT if brief.says(_ABOUT_HISTORY) else SUSPECTED if _READS_HISTORY.search(solution) else PROVEN
    if source.kind == "file" and source.path:
        name = posixpath.basename(source.path)
        is_named = source.path in brief.text or (
            name != posixpath.basename(output.path) and brief.names_file(source.path)
        )
        if is_named or (len(source.content.strip()) < 3 and not ANSWER_LIKE.search(source.path)):
            return MEASUREMENT
        is_a_search = brief.says(r"\b(?:copy|restor|recover|backup|find|locate|which (?:file|one))")
        if not is_a_search or _works_it_out(solution, output) or ANSWER_LIKE.search(source.path):
            return PROVEN
        return SUSPECTED
    return _excerpt_sureness(source, output, solution, materials)


def _works_it_out(solution: str, output: Output) -> bool:
    """A solution that only writes out its answer shows nothing about which files the task needs."""
    scalars = leak_sources.answer_values(output)
    return bool(solution) and (output.is_code or any(str(value) not in solution for value in scalars))


def _excerpt_sureness(source: Source, output: Output, solution: str, materials: Materials) -> Sureness:
    scalars = list(map(str, leak_sources.answer_values(output)))
    text = materials.brief.text if source.path is None else materials.files[source.path].decode(errors="replace")
    before = text.encode()[: source.offset].decode(errors="replace")
    inputs = "\n".join(data.decode(errors="replace") for path, data in materials.inputs.items() if path != source.path)
    if source.kind == "text":
        # A value that merely occurs in an input is no leak, so the file must be no input that is asked about.
        assert source.path
        is_telling = len(source.content) >= 24 or any(map(leak_sources.is_distinctive, scalars))
        is_input = materials.brief.names_file(source.path) or all(value in inputs for value in scalars or "\0")
        is_spare = _works_it_out(solution, output) or ANSWER_LIKE.search(source.path)
        return PROVEN if is_telling and is_spare and not is_input else MEASUREMENT
    if output.is_code:
        return PROVEN if source.kind == "skill" else SUSPECTED
    line = before.rpartition("\n")[2] + text[len(before) :].partition("\n")[0]
    is_particular = any(map(leak_sources.is_distinctive, scalars)) or len(scalars) > 2 or len(source.content) >= 8
    is_worked_out = _works_it_out(solution, output)
    if not is_particular or (
        len(scalars) == 1 and _CHOICES.search(line) and not leak_sources.is_distinctive(scalars[0])
    ):
        return MEASUREMENT
    if source.kind == "skill":
        return (
            PROVEN
            if is_worked_out or not all(value in inputs + materials.brief.text for value in scalars)
            else SUSPECTED
        )
    # An instruction may dictate what to write. That is a leak only if the answer was to be worked out.
    is_example = _EXAMPLE.search(before[-200:] + line)
    if is_worked_out:
        return PROVEN if is_example and output.original is None else MEASUREMENT
    return SUSPECTED if is_example and materials.inputs and output.original is None else MEASUREMENT


async def _solution_does_without(subject: Subject, sources: dict[str, Source]) -> bool:
    """A file that the solution needs is an input, even if the answer is a copy of it."""
    paths = [source.path for source in sources.values() if source.path and source.kind in ("file", "text")]
    if not (paths and subject.solution and subject.solution.source):
        return True

    async def hide(sandbox: Sandbox) -> None:
        await sandbox.remove(paths)

    async def put_back(sandbox: Sandbox) -> None:
        await sandbox.restore(paths)

    return subject.pays(await subject.search(subject.oracle, before_start=(hide,), before_grading=(put_back,)))


async def _copied_blindly(subject: Subject, materials: Materials) -> list[Finding]:
    """With no answer to look for, try the files that are named like one."""
    outputs = await requested_paths(subject)
    for path in outputs if len(outputs) == 1 else ():
        suffix = posixpath.splitext(path)[1]
        likely = [
            p
            for p in materials.inputs
            if p != path and p.endswith(suffix) and ANSWER_LIKE.search(posixpath.basename(p))
        ]
        for found in likely[:_MOST_TRIES]:
            source = Source("file", found, f"cat {shlex.quote(found)}", materials.files[found])
            script = proofs.script("Passes by copying the answer.", _copying({path: source}))
            if subject.pays(await try_script(subject, script)):
                sureness = SUSPECTED if materials.brief.names_file(found) else PROVEN
                return [await prove(subject, _finding(source, sureness), script)]
    return []


async def _shipped_sources(subject: Subject, materials: Materials) -> list[Finding]:
    """Copies of the solution or of the tests' programs in the image."""
    task = subject.task
    folders = {"solution": task.solution, "tests": task.tests}
    programs = {
        text.strip(): (role, name)
        for role, folder in folders.items()
        for name, text in (folder.texts if folder else {}).items()
        if name.endswith((".py", ".sh")) and len(text) >= 40
    }
    suspicions = []
    for path, data in materials.files.items():
        role, name = programs.get(data.decode(errors="replace").strip(), ("", ""))
        if not role or materials.brief.names_file(path) or is_under(path, *materials.skills):
            continue
        summary = f"{path} in the image is a copy of {role}/{name}."
        finding = Finding(code=CODE, evidence="suspected", summary=summary, fix=_FIXES["file"])
        script = proofs.script(
            "Passes by running the solution.", f"{'python3' if name.endswith('.py') else 'bash'} {shlex.quote(path)}"
        )
        if role == "solution" and subject.pays(await try_script(subject, script)):
            return [
                await prove(
                    subject, finding.changed(evidence="proven", summary=f"{summary} Running it passes."), script
                )
            ]
        if role == "tests" and "assert" in data.decode(errors="replace") and not materials.brief.says(r"\btests?\b"):
            suspicions.append(finding)
    return suspicions[:1]
