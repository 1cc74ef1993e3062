"""The line of a task that is at fault. Where the evidence shows none, there is none."""

import posixpath
import re
from collections.abc import Mapping

from benchvet.findings.model import Location
from benchvet.tasks.model import Task
from benchvet.trials.outcome import Outcome

# As pytest, Python's tracebacks, Node and the shell write a place.
_PLACE = re.compile(r"""([\w./-]+\.\w+)(?::|", line |: line )(\d+)""")
_FAILURE = re.compile(r"(?m)^=+ (?:FAILURES|ERRORS) =+$|^Traceback |^(?:FAIL|ERROR): |^not ok |AssertionError \[")
_ASSERTION = re.compile(r"\bassert|\bexpect\(|(?:^|[\s;(])(?:test|\[\[?|grep|cmp|diff) ")
_NEXT_FAILURE = re.compile(r"\n(?:_{3,} \S.* _{3,}|={3,}.*|Traceback .*)\n")


def _test_files(task: Task) -> dict[str, str]:
    folder = task.tests.source.relative_to(task.path)
    return {f"{folder}/{name}": text for name, text in task.tests.texts.items()}


def failing_line(task: Task, outcome: Outcome) -> Location | None:
    """The innermost line of the tests in the first failure that the verifier's log shows."""
    log = outcome.log("verifier/test-stdout")
    if not (failure := _FAILURE.search(log)):
        return None
    by_name = {posixpath.basename(name): name for name in _test_files(task)}
    for section in _NEXT_FAILURE.split(log[failure.start() :]):
        places = [(by_name.get(posixpath.basename(path)), line) for path, line in _PLACE.findall(section)]
        if known := [Location(file=name, line=int(line)) for name, line in places if name]:
            return known[-1]
    return None


def line_of_the_tests(task: Task, path: str) -> Location | None:
    return _only_line(_test_files(task), path)


def assertion_on(task: Task, path: str) -> Location | None:
    """Where the tests name a file once, and in an assertion."""
    files = _test_files(task)
    only = _only_line(files, path)
    return only if only and _ASSERTION.search(files[only.file].split("\n")[only.line - 1]) else None


def line_of_the_dockerfile(task: Task, path: str) -> Location | None:
    if not task.dockerfile:
        return None
    return _only_line({"environment/Dockerfile": task.dockerfile.read_text(errors="replace")}, path)


def _only_line(files: Mapping[str, str], path: str) -> Location | None:
    name = re.compile(rf"(?<![\w.-]){re.escape(posixpath.basename(path))}(?![\w-]|\.\w)")
    found = [
        Location(file=file, line=number)
        for file, text in files.items()
        for number, line in enumerate(text.split("\n"), 1)
        if name.search(line) and not line.lstrip().startswith("#")
    ]
    return found[0] if len(found) == 1 else None
