"""Decide where a task's image comes from."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from benchvet.sandbox.protocol import Recipe
from benchvet.tasks.dockerfile import named_images
from benchvet.tasks.files import read_text
from benchvet.tasks.model import Task


def recipe_for(task: Task, bases: Sequence[tuple[str, str]], force_build: bool, time_scale: float) -> Recipe:
    prebuilt = task.config.environment.docker_image
    dockerfile = None
    if task.dockerfile and (bases or force_build or not prebuilt):
        dockerfile, prebuilt = read_text(task.path, "environment/Dockerfile"), None
    images = [prebuilt] if prebuilt else [image for image, base in named_images(dockerfile or "") if base]
    return Recipe(
        context=task.environment_dir,
        dockerfile=dockerfile,
        prebuilt=prebuilt,
        replacements=tuple((image, new) for image in images if (new := _replacement(image, bases))),
        timeout=task.config.environment.build_timeout_sec * time_scale,
    )


def _replacement(image: str, bases: Sequence[tuple[str, str]]) -> str | None:
    short = image.removeprefix("docker.io/").removeprefix("library/")
    spellings = {image, short, short if ":" in short else f"{short}:latest"}
    return next((new for glob, new in bases if any(fnmatchcase(name, glob) for name in spellings)), None)
