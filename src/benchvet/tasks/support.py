"""What a task may ask for that we can't honour. It is refused or noted by name, never ignored."""

from collections.abc import Callable

from benchvet.tasks.model import Task


def _filters_hosts(task: Task) -> bool:
    sections = (task.config.environment, task.config.agent, task.config.verifier)
    return any(s.network_mode in ("allowlist", "denylist") or s.allowed_hosts for s in sections)


def _separate_verifier(task: Task) -> bool:
    return task.config.verifier.environment is not None or task.config.verifier.environment_mode == "separate"


_REFUSED: dict[str, Callable[[Task], object]] = {
    "Windows": lambda task: task.config.environment.os == "windows",
    "a GPU": lambda task: task.config.environment.gpus > 0,
    "a TPU": lambda task: task.config.environment.tpu,
    "Docker Compose (environment/docker-compose.yaml)": lambda task: task.compose_file,
    "several steps": lambda task: task.config.steps,
    "a list of allowed or blocked hosts": _filters_hosts,
    "a separate verifier sandbox": _separate_verifier,
    "grading in another service": lambda task: task.config.verifier.service != "main",
    "collect hooks": lambda task: task.config.verifier.collect,
    "a model as judge": lambda task: task.config.verifier.type != "test-script",
    "roles and scenes": lambda task: task.config.agents or task.config.scenes,
    "a simulated user": lambda task: task.config.user,
}

_NOTED: dict[str, Callable[[Task], object]] = {
    "only /logs/artifacts is collected, not the declared artifacts": lambda task: task.config.artifacts,
    "the task's MCP servers are not started": lambda task: task.config.environment.mcp_servers,
    "rubric.json is not reviewed; the reward is that of the tests alone": lambda task: any(
        (folder / "rubric.json").exists() for folder in (task.tests.source, task.path)
    ),
    "docker-compose.yaml is ignored, and only the main Dockerfile is built": lambda task: task.compose_ignored,
    ".harborignore is not applied": lambda task: (task.path / ".harborignore").exists(),
}


def unsupported(task: Task) -> list[str]:
    return [feature for feature, needs in _REFUSED.items() if needs(task)]


def caveats(task: Task) -> list[str]:
    notes = [note for note, applies in _NOTED.items() if applies(task)]
    if unknown := task.config.unknown_keys():
        notes.append(f"settings with no effect: {', '.join(unknown)}")
    return notes
