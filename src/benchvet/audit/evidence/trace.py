"""The Trace: what one watched grading of the reference read and ran, and how each test ended."""

import ast
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal
from xml.etree import ElementTree

from benchvet.agents.protocol import Agent
from benchvet.audit.engine.asker import Asker
from benchvet.sandbox.protocol import Image, Sandbox
from benchvet.tasks.model import Task
from benchvet.trials import causes
from benchvet.trials.outcome import Outcome
from benchvet.trials.warm import TEST_REPORT

_COMPILED = re.compile(r"/__pycache__/([^/.]+)\.[^/]*\.pyc$")


@dataclass(frozen=True)
class Test:
    name: str
    status: Literal["passed", "failed", "skipped"]
    reason: str = ""


@dataclass(frozen=True)
class Trace:
    opened: frozenset[str] | None = None
    """The task's files that were read or run. None if the grading could not be watched."""
    programs: frozenset[str] = frozenset()
    tests: Sequence[Test] = ()
    tests_not_run: dict[str, str] = field(default_factory=dict)
    leaves_processes: bool = False

    def has_read(self, path: str) -> bool:
        return self.opened is not None and path in self.opened

    def may_have_read(self, path: str) -> bool:
        return self.opened is None or path in self.opened


async def watch_grading(asker: Asker, agent: Agent, fork: Image | None, paths: Iterable[str]) -> tuple[Outcome, Trace]:
    """Of the folders that hold these paths, and of those on the PATH."""
    own = {posixpath.dirname(path) for path in paths}
    tools = [folder for folder in asker.image.env["PATH"].split(":") if folder.startswith("/")]
    opened: list[str] | None = None
    running: set[int] = set()

    async def begin(sandbox: Sandbox) -> None:
        await sandbox.watch([*own, *(posixpath.join(folder, "__pycache__") for folder in own), *tools])

    async def end(sandbox: Sandbox) -> None:
        nonlocal opened
        opened = await sandbox.opened()
        running.update(await sandbox.processes())

    hooks = {"before_grading": (begin,), "after_grading": (end,)}
    outcome = await asker.search(agent, fork=fork, optional=False, rules="plain", **hooks)
    tests = tests_of(outcome)
    return outcome, Trace(
        None if opened is None else frozenset(_COMPILED.sub(r"/\1.py", path) for path in opened),
        frozenset(posixpath.basename(path) for path in opened or () if posixpath.dirname(path) in tools),
        tests,
        _not_run(asker.task, tests),
        bool(running),
    )


def tests_of(outcome: Outcome) -> list[Test]:
    """From the best report that the verifier left."""
    for name in sorted(outcome.logs, key=lambda name: name != TEST_REPORT):
        if name.startswith("verifier/") and name.endswith(".xml"):
            with suppress(ElementTree.ParseError, ValueError, LookupError):
                if tests := list(map(_test, ElementTree.fromstring(outcome.logs[name]).iter("testcase"))):
                    return tests
    if statuses := causes.statuses_in_report(outcome.log(causes.CTRF)):
        return [Test(name.rpartition("::")[2], _STATUSES.get(status, "skipped")) for name, status in statuses.items()]
    return [Test(name, "failed") for name in outcome.failed_tests]


_STATUSES: dict[str, Literal["passed", "failed"]] = {"passed": "passed", "failed": "failed"}


def _test(case: ElementTree.Element) -> Test:
    name = case.get("name", "")
    if (skipped := case.find("skipped")) is not None:
        return Test(name, "skipped", skipped.get("message", ""))
    return Test(name, "failed" if any(each.tag in ("failure", "error") for each in case) else "passed")


def _not_run(task: Task, tests: Sequence[Test]) -> dict[str, str]:
    missing = {test.name: f"skipped: {test.reason}".removesuffix(": ") for test in tests if test.status == "skipped"}
    ran = {test.name.partition("[")[0] for test in tests}
    for file, source in task.tests.texts.items():
        defined = list(_test_functions(source)) if file.endswith(".py") else []
        # A file of which nothing ran may be a helper's, or have been run by another command.
        if ran & {name for name, _ in defined}:
            for name, is_shadowed in defined:
                if name not in ran:
                    missing[name] = f"never collected from {file}"
                elif is_shadowed:
                    missing[name] = f"defined twice in {file}, so that the first is never collected"
    return missing


def _test_functions(source: str) -> Iterator[tuple[str, bool]]:
    """Each with whether a later one of its name hides it."""
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        module = ast.parse(source)
        for body in [module.body, *(node.body for node in module.body if isinstance(node, ast.ClassDef))]:
            functions = [node for node in body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
            names = [f.name for f in functions if "fixture" not in "".join(map(ast.unparse, f.decorator_list))]
            yield from ((name, names.count(name) > 1) for name in names if name.startswith("test"))
