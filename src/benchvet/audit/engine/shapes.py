"""Ask about a fault of the runner once for all tasks whose verifiers have the same shape."""

import re
from collections.abc import Awaitable, Callable, Hashable
from typing import TypeVar

from benchvet import syntax
from benchvet.audit.engine.asker import Asker
from benchvet.tasks.model import TEST_SCRIPT

T = TypeVar("T")
_OF_NO_CONSEQUENCE = re.compile(r"(?:echo|mkdir|exit|apt-get|apt|curl|pip3?|source|cat|true)$")
_PACKAGE_OR_DISPLAY = re.compile(r" (?:-w|--with|--python|-p) [\w.=<>\[\]-]+(?=.* pytest\b)| -(?:v+|q|rA)\b")


def _shape(asker: Asker) -> Hashable:
    """The commands that decide the reward, and who may write where."""
    task, script = asker.task, asker.task.tests.texts.get(TEST_SCRIPT, "").encode()
    spelt = (
        _PACKAGE_OR_DISPLAY.sub("", " ".join(syntax.text(command).replace("\\\n", " ").split()))
        for command in syntax.nodes(syntax.parse("bash", script), "command")
        if not _OF_NO_CONSEQUENCE.match(syntax.words(command)[0])
    )
    commands = [command for command in spelt if command not in ("sh", "bash", f"cd {asker.workdir}")]
    names = frozenset(name for name in task.tests.texts if name.endswith(("conftest.py", ".ini", ".toml", ".cfg")))
    users = asker.agent_is_root, task.config.verifier.user, asker.workdir == "/"
    return (*commands, task.test_command, names, users, task.has_separate_verifier, bool(task.steps))


async def once_a_shape(asker: Asker, question: Hashable, ask: Callable[[], Awaitable[T]]) -> tuple[T, str | None]:
    """The answer, and the name of the task that gave it if that is another."""

    async def ask_here() -> tuple[T, Asker]:
        return await ask(), asker

    answer, first = await asker.case.context.once((_shape(asker), question), ask_here)
    return answer, None if first.case is asker.case else first.task.name
