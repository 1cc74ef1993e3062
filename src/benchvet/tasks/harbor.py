"""Harbor's layout: task.toml, instruction.md, tests/ and solution/."""

import re
import tomllib
from pathlib import Path

from benchvet.documents import within_limits
from benchvet.errors import TaskError
from benchvet.tasks.config import Agent, Config, Step, Verifier
from benchvet.tasks.files import inside, read_text
from benchvet.tasks.model import SOLUTION_SCRIPT, Folder, Task
from benchvet.tasks.rubric import judge_rubric

_CANARY_LINES = re.compile(r"\A(?:[ \t]*(?:#|<!--).*canary.*(?:\n|\Z))+(?:[ \t]*\n)*", re.IGNORECASE)


def instruction(path: Path, relative: str = "instruction.md") -> str:
    return _CANARY_LINES.sub("", read_text(path, relative))


def load(path: Path) -> Task:
    try:
        config = Config.model_validate(within_limits(tomllib.loads(read_text(path, "task.toml"))))
    except tomllib.TOMLDecodeError as error:
        raise TaskError(f"task.toml is not valid TOML: {error}") from None
    if config.steps:
        steps = tuple(_step(path, config, step) for step in config.steps)
        solution = steps[-1].solution if all(step.solution for step in steps) else None
        text = "\n\n".join(step.instruction for step in steps)
        return Task(path, "harbor", config, text, steps[-1].tests, solution, steps=steps)
    tests, judge = Folder(inside(path, "tests"), ("/tests",)), config.verifier.judge
    is_judged = config.verifier.type == "llm-judge"
    rubric = judge_rubric(path, judge.get("rubric_path") or "tests/rubric.toml", judge) if is_judged else None
    return Task(path, "harbor", config, instruction(path), tests, _solution(path, "solution"), rubric=rubric)


def _solution(path: Path, folder: str) -> Folder | None:
    return (
        Folder(inside(path, folder), ("/solution",)) if inside(path, f"{folder}/{SOLUTION_SCRIPT}").is_file() else None
    )


def _step(path: Path, config: Config, step: Step) -> Task:
    """A step inherits the task's settings, apart from the verifier's time limit."""
    folder, shared = f"steps/{step.name}", inside(path, "tests")
    inherited = config.verifier.model_dump(exclude_unset=True, exclude={"timeout_sec"})
    if "environment" in step.verifier:
        inherited.pop("environment_mode", None)
    elif inherited.get("environment") and inside(path, f"{folder}/tests/Dockerfile").is_file():
        inherited["environment"].pop("docker_image", None)
    env = {**config.verifier.env, **step.verifier.get("env", {})}
    own = config.changed(
        agent=Agent.model_validate(config.agent.model_dump(exclude_unset=True) | step.agent),
        verifier=Verifier.model_validate(inherited | step.verifier | {"env": env}),
        artifacts=[*config.artifacts, *step.artifacts],
    )
    inside(path, f"{folder}/workdir")
    source = inside(path, f"{folder}/tests")
    tests = (
        Folder(source, ("/tests",), shared if shared.is_dir() else None)
        if source.is_dir()
        else Folder(shared, ("/tests",))
    )
    return Task(
        path,
        "harbor",
        own,
        instruction(path, f"{folder}/instruction.md"),
        tests,
        _solution(path, f"{folder}/solution" if inside(path, f"{folder}/solution").exists() else "solution"),
        step=step,
    )
