"""Decide where a task's images come from."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from benchvet.errors import TaskError
from benchvet.sandbox.protocol import Recipe
from benchvet.tasks.compose import MAIN, OWN_IMAGE
from benchvet.tasks.dockerfile import named_images
from benchvet.tasks.files import read_text
from benchvet.tasks.model import Task
from benchvet.tasks.support import docker_features


def recipe_for(task: Task, bases: Sequence[tuple[str, str]], force_build: bool, time_scale: float) -> Recipe:
    cook, services = _Cook(task, bases, force_build, time_scale), task.compose.services if task.compose else {}
    main = services.get(MAIN, {})
    prebuilt = task.config.environment.docker_image or (None if main.get("image") == OWN_IMAGE else main.get("image"))
    build = main.get("build") or {"context": task.environment_dir, "dockerfile": task.dockerfile}
    others = [(name, cook.service(name, service)) for name, service in services.items() if name != MAIN]
    verifiers = [(part.step_name, cook.verifier(part)) for part in task.steps or (task,) if part.has_verifier_image]
    recipe = cook.recipe(build, None if "build" in main else prebuilt)
    return replace(recipe, services=tuple(others), verifiers=tuple(verifiers))


@dataclass(frozen=True)
class _Cook:
    task: Task
    bases: Sequence[tuple[str, str]]
    force_build: bool
    time_scale: float

    def service(self, name: str, service: Mapping[str, Any]) -> Recipe:
        if service.get("image") == OWN_IMAGE and "build" not in service:
            return self.recipe({"context": self.task.environment_dir, "dockerfile": self.task.dockerfile}, None)
        if not {"build", "image"} & service.keys():
            raise TaskError(f"the service {name} has neither build nor image")
        return self.recipe(service.get("build", {}), None if "build" in service else service["image"])

    def verifier(self, part: Task) -> Recipe:
        settings, context = part.config.verifier.environment, part.verifier_context or part.tests.source
        build = {"context": context, "dockerfile": context / "Dockerfile"}
        return self.recipe(build, settings.docker_image if settings else None)

    def recipe(self, build: Mapping[str, Any], prebuilt: str | None) -> Recipe:
        file: Path | None = build.get("dockerfile")
        text = None
        if file and (not prebuilt or (file.is_file() and (self.bases or self.force_build))):
            text, prebuilt = (
                _with_arguments(read_text(self.task.path, str(file.relative_to(self.task.path))), build),
                None,
            )
        images = [prebuilt] if prebuilt else [image for image, base in named_images(text or "") if base]
        return Recipe(
            context=build.get("context") or self.task.environment_dir,
            dockerfile=text,
            prebuilt=prebuilt,
            replacements=tuple((image, new) for image in images if (new := _replacement(image, self.bases))),
            timeout=self.task.config.environment.build_timeout_sec * self.time_scale,
            needs_docker=bool(docker_features(self.task)),
        )


def _with_arguments(dockerfile: str, build: Mapping[str, Any]) -> str:
    def filled(found: re.Match[str]) -> str:
        given = build.get("args", {}).get(found[1])
        return found[0] if given is None else f"ARG {found[1]}={json.dumps(given, ensure_ascii=False)}"

    return re.sub(r"(?im)^[ \t]*ARG[ \t]+(\w+)(?:=.*)?$", filled, dockerfile)


def _replacement(image: str, bases: Sequence[tuple[str, str]]) -> str | None:
    short = image.removeprefix("docker.io/").removeprefix("library/")
    spellings = {image, short, short if ":" in short else f"{short}:latest"}
    return next((new for glob, new in bases if any(fnmatchcase(name, glob) for name in spellings)), None)
