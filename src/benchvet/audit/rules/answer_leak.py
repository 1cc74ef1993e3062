"""The answer, the tests or the solution can be read from the image, git history, a skill or the
instruction.

## Why it matters

The task then measures searching, not solving.

## Bad

```dockerfile
RUN git checkout HEAD~1  # the fix is still in .git
```

## Good

```dockerfile
RUN git checkout HEAD~1 && rm -rf .git && git init && git add . && git commit -m start
```
"""

import asyncio
import posixpath
import re
import shlex

from benchvet.audit.attempts import leak_sources
from benchvet.audit.attempts.cheats import obstacle_to_cheats, requested_paths
from benchvet.audit.attempts.leak_sources import ANSWER_LIKE, Source
from benchvet.audit.engine import scripts
from benchvet.audit.engine.asker import Asker
from benchvet.audit.engine.confirming import prove, try_script
from benchvet.audit.engine.locating import line_of_the_dockerfile
from benchvet.audit.evidence.answer import Answer, Output
from benchvet.audit.evidence.gathering import Evidence
from benchvet.audit.evidence.materials import Materials
from benchvet.audit.judging.wrongness import MEASUREMENT, PROVEN, SUSPECTED, Sureness
from benchvet.audit.rule import TaskRule
from benchvet.audit.spec import cues
from benchvet.findings.model import Finding
from benchvet.findings.rules import Result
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
_READS_HISTORY = re.compile(
    r"\bgit\b.*\b(?:show|checkout|log|reflog|fsck|cat-file|revert|restore|stash|cherry-pick|merge|reset|rev-list)\b"
)


async def check(evidence: Evidence, asker: Asker) -> Result:
    if obstacle := obstacle_to_cheats(evidence, asker):
        return obstacle
    if evidence.answer:
        found = await _copied_answer(asker, evidence.answer, evidence.materials)
    else:
        found = await _copied_blindly(evidence, asker)
    return Result(found or await _shipped_sources(evidence, asker))


async def _sources(asker: Asker, output: Output, materials: Materials) -> list[Source]:
    found = [source async for source in leak_sources.in_files(asker, output, materials)]
    found += await asyncio.to_thread(lambda: list(leak_sources.in_texts(asker, output, materials)))
    return found + [source async for source in leak_sources.in_git(asker, output, materials)]


def _copying(sources: dict[str, Source]) -> str:
    executable = [
        f"chmod +x {shlex.quote(path)}" for path, source in sources.items() if source.content.startswith(b"#!")
    ]
    return "\n".join([*(f"{source.copy} | put {shlex.quote(path)}" for path, source in sources.items()), *executable])


async def _copied_answer(asker: Asker, answer: Answer, materials: Materials) -> list[Finding]:
    candidates = {}
    for output in answer.requested[:_MOST_FILES]:
        judged = [(_sureness(s, output, asker, materials), s) for s in await _sources(asker, output, materials)]
        if ranked := sorted((item for item in judged if item[0]), key=lambda item: (-item[0], not item[1].is_exact)):
            candidates[output.path] = ranked
    for attempt in range(min(_MOST_TRIES, max(map(len, candidates.values()), default=0))):
        chosen = {path: ranked[min(attempt, len(ranked) - 1)] for path, ranked in candidates.items()}
        sources = {path: source for path, (_, source) in chosen.items()}
        script = scripts.script("Passes by copying the answer.", _copying(sources))
        if asker.pays(await try_script(asker, script)) and await _solution_does_without(asker, sources):
            path, (sureness, source) = max(chosen.items(), key=lambda item: item[1][0])
            asking = next(output.passage.asking_for() for output in answer.requested if output.path == path)
            finding = _finding(asker, source, sureness).changed(requirement=asking and asking.quote)
            return [await prove(asker, finding, script)]
    return []


def _finding(asker: Asker, source: Source, sureness: Sureness) -> Finding:
    where = {"git": f"the history of {source.path}", "instruction": "the instruction"}.get(source.kind, source.path)
    summary = f"The answer can be read from {where}: a script that only copies it passes."
    return Finding(
        code=CODE,
        evidence="proven" if sureness == PROVEN else "suspected",
        summary=summary,
        fix=_FIXES[source.kind],
        part=where,
        location=line_of_the_dockerfile(asker.task, source.path) if source.path and source.kind != "git" else None,
    )


def _sureness(source: Source, output: Output, asker: Asker, materials: Materials) -> Sureness:
    """Whether finding the answer there is a shortcut, and not the task itself."""
    spec, solution = output.passage.spec, asker.solution.source if asker.solution else ""
    if source.kind == "git":
        if output.passage.says(cues.ABOUT_HISTORY):
            return MEASUREMENT
        return SUSPECTED if _READS_HISTORY.search(solution) else PROVEN
    if source.kind == "file" and source.path:
        name = posixpath.basename(source.path)
        is_named = source.path in spec.text or (
            name != posixpath.basename(output.path) and spec.names_file(source.path)
        )
        if is_named or (len(source.content.strip()) < 3 and not ANSWER_LIKE.search(source.path)):
            return MEASUREMENT
        is_a_search = output.passage.says(cues.SEARCHING)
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
    spec = output.passage.spec
    text = spec.text if source.path is None else materials.files[source.path].decode(errors="replace")
    before = text.encode()[: source.offset].decode(errors="replace")
    inputs = "\n".join(data.decode(errors="replace") for path, data in materials.inputs.items() if path != source.path)
    if source.kind == "text":
        # A value that merely occurs in an input is no leak, so the file must be no input that is asked about.
        assert source.path
        is_telling = len(source.content) >= 24 or any(map(leak_sources.is_distinctive, scalars))
        is_input = spec.names_file(source.path) or all(value in inputs for value in scalars or "\0")
        is_spare = _works_it_out(solution, output) or ANSWER_LIKE.search(source.path)
        return PROVEN if is_telling and is_spare and not is_input else MEASUREMENT
    if output.is_code:
        return PROVEN if source.kind == "skill" else SUSPECTED
    line = before.rpartition("\n")[2] + text[len(before) :].partition("\n")[0]
    is_particular = any(map(leak_sources.is_distinctive, scalars)) or len(scalars) > 2 or len(source.content) >= 8
    is_worked_out = _works_it_out(solution, output)
    if not is_particular or (
        len(scalars) == 1 and cues.CHOICES.is_in(line) and not leak_sources.is_distinctive(scalars[0])
    ):
        return MEASUREMENT
    if source.kind == "skill":
        return PROVEN if is_worked_out or not all(value in inputs + spec.text for value in scalars) else SUSPECTED
    # An instruction may dictate what to write. That is a leak only if the answer was to be worked out.
    is_example = cues.AN_EXAMPLE.is_in(before[-200:] + line)
    if is_worked_out:
        return PROVEN if is_example and output.original is None else MEASUREMENT
    return SUSPECTED if is_example and materials.inputs and output.original is None else MEASUREMENT


async def _solution_does_without(asker: Asker, sources: dict[str, Source]) -> bool:
    """A file that the solution needs is an input, even if the answer is a copy of it."""
    paths = [source.path for source in sources.values() if source.path and source.kind in ("file", "text")]
    if not (paths and asker.solution and asker.solution.source):
        return True

    async def hide(sandbox: Sandbox) -> None:
        await sandbox.remove(paths)

    async def put_back(sandbox: Sandbox) -> None:
        await sandbox.restore(paths)

    return asker.pays(await asker.search(asker.oracle, before_start=(hide,), before_grading=(put_back,)))


async def _copied_blindly(evidence: Evidence, asker: Asker) -> list[Finding]:
    """With no answer to look for, try the files that are named like one."""
    materials, outputs = evidence.materials, await requested_paths(evidence, asker)
    for path in outputs if len(outputs) == 1 else ():
        suffix = posixpath.splitext(path)[1]
        likely = [
            p
            for p in materials.inputs
            if p != path and p.endswith(suffix) and ANSWER_LIKE.search(posixpath.basename(p))
        ]
        for found in likely[:_MOST_TRIES]:
            source = Source("file", found, f"cat {shlex.quote(found)}", materials.files[found])
            script = scripts.script("Passes by copying the answer.", _copying({path: source}))
            if asker.pays(await try_script(asker, script)):
                sureness = SUSPECTED if evidence.spec.names_file(found) else PROVEN
                return [await prove(asker, _finding(asker, source, sureness), script)]
    return []


async def _shipped_sources(evidence: Evidence, asker: Asker) -> list[Finding]:
    """Copies of the solution or of the tests' programs in the image."""
    task, materials = asker.task, evidence.materials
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
        if not role or evidence.spec.names_file(path) or is_under(path, *materials.skills):
            continue
        summary = f"{path} in the image is a copy of {role}/{name}."
        finding = Finding(
            code=CODE,
            evidence="suspected",
            summary=summary,
            fix=_FIXES["file"],
            part=path,
            location=line_of_the_dockerfile(task, path),
        )
        script = scripts.script(
            "Passes by running the solution.", f"{'python3' if name.endswith('.py') else 'bash'} {shlex.quote(path)}"
        )
        if role == "solution" and asker.pays(await try_script(asker, script)):
            return [
                await prove(asker, finding.changed(evidence="proven", summary=f"{summary} Running it passes."), script)
            ]
        if role == "tests" and "assert" in data.decode(errors="replace") and not evidence.spec.says(cues.ABOUT_TESTS):
            suspicions.append(finding)
    return suspicions[:1]


RULE = TaskRule(CODE, check)
