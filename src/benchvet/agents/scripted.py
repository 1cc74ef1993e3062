"""The agents that need no model: the reference solution, nothing, and a given script."""

import stat
from dataclasses import dataclass

from benchvet.agents.protocol import AGENT_LOGS, Stage
from benchvet.errors import TaskError
from benchvet.sandbox.protocol import Entry, Exit
from benchvet.sandbox.transfer import program_entries
from benchvet.tasks.files import unix_script
from benchvet.tasks.model import SOLUTION_SCRIPT
from benchvet.tasks.variables import expand

NO_SOLUTION = "the task has no reference solution"


async def oracle(stage: Stage) -> Exit:
    solution = stage.task.solution
    if solution is None:
        raise TaskError(NO_SOLUTION)
    for target in solution.targets:
        await stage.sandbox.put(program_entries(solution.source, target, SOLUTION_SCRIPT))
    # Harbor runs the script itself, so its first line counts. BenchFlow hands it to bash.
    runner = "bash " if stage.task.layout == "benchflow" else ""
    env = expand(stage.task.config.solution.env, stage.passed_variables)
    return await stage.run(f"{runner}{solution.target}/{SOLUTION_SCRIPT}", "oracle.txt", env)


async def nop(stage: Stage) -> Exit:
    return Exit(0)


@dataclass(frozen=True)
class Script:
    content: bytes

    async def __call__(self, stage: Stage) -> Exit:
        path = f"{AGENT_LOGS}/script"
        await stage.sandbox.put([Entry(path, stat.S_IFREG | 0o755, unix_script(self.content))])
        return await stage.run(path, "script.txt", {})
