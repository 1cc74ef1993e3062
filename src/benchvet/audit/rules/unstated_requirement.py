"""The tests need a path, key or literal that the agent is never told.

## Why it matters

Right work fails unless the model guesses the name.

## Bad

```markdown
Write the average to /app/stats.json.  (The tests read the key "mean_value".)
```

## Good

```markdown
Write {"mean_value": NUMBER} to /app/stats.json.
```
"""

import asyncio
import calendar
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

from benchvet.audit.engine.asker import Asker
from benchvet.audit.engine.confirming import listed, prove_refusal, witness
from benchvet.audit.engine.scripts import Edits
from benchvet.audit.evidence.answer import Answer, Output
from benchvet.audit.evidence.gathering import Evidence
from benchvet.audit.evidence.materials import Materials
from benchvet.audit.rule import NO_ANSWER, TaskRule
from benchvet.audit.spec import cues
from benchvet.audit.spec.reading import Spec
from benchvet.findings.coverage import partial
from benchvet.findings.model import Finding
from benchvet.findings.rules import Result
from benchvet.parallel import together
from benchvet.variants import values

CODE = "unstated-requirement"
_MOST_FILES, _MOST_QUESTIONS = 40, 12
_STRING = re.compile(r""""((?:[^"\\\n]|\\.)*)"|'((?:[^'\\\n]|\\.)*)'""")
_COMMON = {
    name.lower()
    for names in (calendar.day_name, calendar.day_abbr, calendar.month_name, calendar.month_abbr)
    for name in names
}
_COMMON |= {"true", "false", "null", "none", "utf-8", "__main__", "__init__.py"}
FIX = "State it in the instruction, or make the tests accept any name."


@dataclass(frozen=True)
class _Need:
    what: str
    edits: Edits
    """The same work, by someone who chose another name."""
    is_sure: bool


async def check(evidence: Evidence, asker: Asker) -> Result:
    if not (answer := evidence.answer):
        return NO_ANSWER
    solution = asker.solution.source if asker.solution else ""
    reader = _Reader(answer, evidence.materials, evidence.spec, asker.task.tests.text, solution, asker.workdir)
    outputs = sorted(answer.outputs, key=lambda output: not output.is_requested)[:_MOST_FILES]
    needs = await asyncio.to_thread(list, (need for output in outputs for need in reader.needs(output)))
    needs.sort(key=lambda need: not need.is_sure)
    gaps = [partial(f"{_MOST_QUESTIONS} of {len(needs)} names were tried")] if len(needs) > _MOST_QUESTIONS else []
    outcomes = await together(answer.ask(asker, need.edits) for need in needs[:_MOST_QUESTIONS])
    refused = [need for need, outcome in zip(needs, outcomes, strict=False) if asker.fails(outcome)]
    if not refused:
        return Result(gaps=gaps)

    def script(need: _Need) -> bytes:
        return answer.script(asker, f"The right answer, by someone who could not know {need.what}.", need.edits)

    shown = [need for need in refused if need.is_sure == refused[0].is_sure]
    finding = Finding(
        code=CODE,
        # A running service may know the old name, so that the renamed work is not whole.
        evidence="proven" if shown[0].is_sure and not answer.leaves_a_service else "suspected",
        summary=f"The tests need {listed(need.what for need in shown)}, which we "
        "found in nothing that the agent can see. The same work under another name fails.",
        fix=FIX,
        witnesses=[witness(asker, need.what, script(need)) for need in shown],
    )
    control = answer.script(asker, "The right answer.", {})
    return Result(await prove_refusal(asker, finding, script(shown[0]), control), gaps)


@dataclass
class _Reader:
    answer: Answer
    materials: Materials
    spec: Spec
    tests: str
    solution: str
    workdir: str

    def _is_hidden(self, text: str) -> bool:
        """Spelt out by both the tests and the solution, so the solution did not work it out, and nowhere else."""
        spelt = re.compile(rf"(?<![\w-]){re.escape(text)}(?![\w-])")
        is_name = len(text) >= 3 and re.search(r"[A-Za-z]{2}", text) and text.lower() not in _COMMON
        if not (is_name and spelt.search(self.tests) and spelt.search(self.solution)):
            return False
        return not re.search(rf"(?<![a-z]){re.escape(text.lower())}(?![a-z])", self.materials.visible_text)

    def _could_be_guessed(self, name: str) -> bool:
        """From a naming rule, or from a file that we can't read."""
        return not self.materials.is_transparent or bool(self.spec.says(cues.NAMING_RULE) or re.search(r"\d", name))

    def needs(self, output: Output) -> Iterator[_Need]:
        if output.original is None:
            yield from self._path(output)
        if output.parsed and (output.is_requested or posixpath.basename(output.path) in self.tests):
            yield from self._in_data(output) if output.document else self._in_code(output)

    def _path(self, output: Output) -> Iterator[_Need]:
        folder, name = posixpath.split(output.path)
        stem, suffix = posixpath.splitext(name)

        def moved(to: str) -> Edits:
            return {output.path: None, to: output.content}

        if self._is_hidden(name) and suffix:
            # A module is named without its suffix, and a converted file after its source.
            derived = re.search(
                rf"[`/\"']{re.escape(stem.lower())}[`.\"']|(?:import|from) {re.escape(stem.lower())}\b",
                self.materials.visible_text,
            )
            if not derived and not any(name.encode() in other.content for other in self.answer.requested):
                yield _Need(f"the path {output.path}", moved(f"{folder}/my_{name}"), not self._could_be_guessed(stem))
        elif output.is_named and folder != self.workdir and self._is_hidden_folder(folder):
            yield _Need(
                f"the folder {folder}", moved(posixpath.join(self.workdir, name)), self.materials.is_transparent
            )

    def _is_hidden_folder(self, folder: str) -> bool:
        name = posixpath.basename(folder)
        exists = any(entry.path == folder for entry in self.materials.listing)
        named = re.search(
            rf"/{re.escape(name.lower())}\b|\b{re.escape(name.lower())}(?:/|`| (?:dir|folder|subdir))",
            self.materials.visible_text,
        )
        return name in self.tests and not exists and not named

    def _in_data(self, output: Output) -> Iterator[_Need]:
        fields = output.fields
        scalars = {str(value) for leaves in fields.values() for value in leaves.values()}
        # A solution that only writes out its answer spells every value, stated or not.
        computes = any(value not in self.solution for value in scalars)
        for key in dict.fromkeys(key.lstrip("@") for field in fields for key in field if key):
            if self._is_hidden(key) and (edits := _renamed(output, key, f"my_{key}")):
                yield _Need(f"the key {key!r} in {output.path}", edits, not self._could_be_guessed(key))
        for value in sorted(scalars)[:2000] if computes else ():
            if (
                values.as_number(value) is None
                and self._is_hidden(value)
                and (edits := _renamed(output, value, f"my {value}"))
            ):
                yield _Need(
                    f"the text {value!r} in {output.path}", edits, "_" in value and not self._could_be_guessed(value)
                )

    def _in_code(self, output: Output) -> Iterator[_Need]:
        assert output.parsed
        for name in dict.fromkeys(output.parsed.definitions):
            is_used = re.search(rf"import .*\b{name}\b|\.{name}\b|[\"']{name}[\"']", self.tests)
            if (
                is_used
                and not name.startswith("__")
                and self._is_hidden(name)
                and (edits := _renamed(output, name, f"my_{name}"))
            ):
                is_protocol = "." + name in self.tests and not re.search(
                    rf"(?m)^(?:def|class) {name}\b", output.content.decode()
                )
                yield _Need(
                    f"the name {name} in {output.path}", edits, self.materials.is_transparent and not is_protocol
                )
        messages = re.findall(
            r"(?m)^.*\b(?:raise|print|echo|printf|exit|write|error)\b.*$", output.content.decode(errors="replace")
        )
        for text in dict.fromkeys(a or b for a, b in _STRING.findall(self.tests)):
            is_message = " " in text.strip() and any(
                text in "".join(map("".join, _STRING.findall(line))) for line in messages
            )
            if is_message and self._is_hidden(text) and (edits := _renamed(output, text, "other words")):
                yield _Need(
                    f"the words {text!r} from {output.path}",
                    edits,
                    self.materials.is_transparent and len(text.split()) > 2,
                )


def _renamed(output: Output, old: str, new: str) -> Edits:
    content = re.sub(rb"(?<!\w)%s(?!\w)" % re.escape(old.encode()), lambda _: new.encode(), output.content)
    return {output.path: content} if content != output.content and b"\0" not in content else {}


RULE = TaskRule(CODE, check)
