"""What a task may ask for that we can't honour. It is refused or noted by name, never ignored."""

from collections.abc import Callable

from benchvet.tasks.model import Task


def _blocks_urls(task: Task) -> bool:
    return any(section.blocked_urls for section in (task.config.environment, task.config.agent, task.config.verifier))


_REFUSED: dict[str, Callable[[Task], object]] = {
    "Windows": lambda task: task.config.environment.os == "windows",
    "a TPU": lambda task: task.config.environment.tpu,
    "a list of blocked URLs": _blocks_urls,
    "a simulated user": lambda task: task.config.user,
    "Docker Compose for its verifier": lambda task: (task.tests.source / "docker-compose.yaml").exists(),
    "a history for the agent (trajectory.json)": lambda task: (task.path / "trajectory.json").exists(),
    "both steps and scenes": lambda task: task.steps and task.turns,
    "skills for one role or scene": lambda task: (
        any(scene.skills_dir for scene in task.config.scenes)
        or any(role.skills_dir for role in task.config.agents.roles.values())
    ),
}

_NEEDS_DOCKER: dict[str, Callable[[Task], object]] = {
    "a GPU": lambda task: task.config.environment.gpus > 0,
    "Docker Compose": lambda task: task.compose and task.compose.needs_docker,
}

_NOTED: dict[str, Callable[[Task], object]] = {
    "rubric.json has no blockers and weights, so it takes no part in the reward": lambda task: (
        not task.rubric and any((folder / "rubric.json").exists() for folder in (task.tests.source, task.path))
    ),
    "docker-compose.yaml is ignored, and only the main Dockerfile is built": lambda task: task.compose_ignored,
    "the kind of GPU is not chosen": lambda task: task.config.environment.gpus and task.config.environment.gpu_types,
    "as in Harbor, a .harborignore counts only inside tests/ and solution/": lambda task: (
        task.path / ".harborignore"
    ).exists(),
}


def unsupported(task: Task) -> list[str]:
    return [feature for feature, needs in _REFUSED.items() if needs(task)]


def docker_features(task: Task) -> list[str]:
    return [feature for feature, needs in _NEEDS_DOCKER.items() if needs(task)]


def caveats(task: Task, *, has_reviewer: bool = False) -> list[str]:
    notes = [note for note, applies in _NOTED.items() if applies(task)]
    notes += task.compose.notes if task.compose else ()
    if task.rubric and not has_reviewer:
        notes.append("with no --reviewer, the rubric is not reviewed and the tests alone decide")
    if unknown := task.config.unknown_keys():
        notes.append(f"settings with no effect: {', '.join(unknown)}")
    return notes


def calls_models(task: Task) -> str:
    players = dict.fromkeys(" ".join(filter(None, (turn.role.agent, turn.role.model))) for turn in task.turns)
    return f"{task.name} names its own agents, and so calls a model: {', '.join(players)}"
