"""The turns of a task that names its own agents."""

from collections.abc import Mapping
from dataclasses import dataclass

from benchvet.errors import TaskError
from benchvet.tasks.config import Config, Role


@dataclass(frozen=True)
class Turn:
    role: Role
    prompt: str


def turns_of(config: Config, sections: Mapping[str, str]) -> tuple[Turn, ...]:
    """`sections` are the parts of the task's text, such as `prompt` and `role:planner`."""
    roles, turns = config.agents.roles, []
    composition = (((config.model_extra or {}).get("benchflow") or {}).get("prompt") or {}).get("composition")
    for number, scene in enumerate(config.scenes):
        for given in scene.turns or scene.roles or roles:
            name, own = (given, "") if isinstance(given, str) else (given.get("role") or "", given.get("prompt") or "")
            if name not in roles:
                raise TaskError(f"a scene names the role {name!r}, which agents.roles lacks")
            keys = ("prompt", f"role:{name}", f"scene:{scene.name or f'scene-{number}'}")
            parts = [part for part in (*(sections.get(key.lower(), "") for key in keys), own) if part]
            prompt = parts if composition == "append" else parts[-1:]
            turns.append(Turn(roles[name], "\n\n".join(filter(None, [config.agent.prompt_prefix, *prompt]))))
    return tuple(turns)
