"""Get the image that a task's trials start from."""

import asyncio
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from benchvet.sandbox.bundles import Bundle
from benchvet.sandbox.protocol import Architecture, Backend, Image, ImageError, Recipe, SandboxError
from benchvet.tasks.compose import MAIN
from benchvet.tasks.config import Healthcheck
from benchvet.tasks.model import Task
from benchvet.trials import causes, environment, logs, skills
from benchvet.trials.outcome import Outcome

_NANOSECONDS = {"h": 3600e9, "m": 60e9, "s": 1e9, "ms": 1e6, "us": 1e3}


async def prepare_image(
    backend: Backend,
    task: Task,
    recipe: Recipe,
    arm: skills.Arm | None = None,
    bundles: Callable[[Architecture], Sequence[Bundle]] = lambda _: (),
) -> Image | Outcome:
    """The image, or the outcome of every trial that needed it. What is added here shows in no diff."""
    try:
        settings = task.compose.services if task.compose else {}
        names = [MAIN, *(name for name, _ in recipe.services)]
        built = await asyncio.gather(*map(backend.image, [recipe, *(own for _, own in recipe.services)]))
        images = {name: _as_service(each, settings.get(name, {})) for name, each in zip(names, built, strict=True)}
        image = await _furnished(backend, task, images.pop(MAIN), arm)
        if task.has_separate_verifier:
            image = replace(image, verifier=await backend.image(recipe.verifier) if recipe.verifier else image)
        for bundle in bundles(image.architecture):
            image = await backend.lend(image, await bundle.installed())
        return replace(image, compose=task.compose, services=images, gpus=task.config.environment.gpus)
    except ImageError as error:
        log = logs.redact(error.log.encode(), ())
        cause = causes.image_failure(ImageError(error.stage, log.decode(errors="replace")))
        return Outcome("errored", cause=cause, logs={"build.txt": log})
    except SandboxError as error:
        return Outcome("errored", cause=causes.own_failure(error))


async def _furnished(backend: Backend, task: Task, image: Image, arm: skills.Arm | None) -> Image:
    entries = [*environment.provided_entries(task, image), *(skills.staged(task) if arm == "with" else ())]
    if not entries and arm != "without":
        return image
    async with backend.open(image) as sandbox:
        await sandbox.put(entries)
        if arm == "without":
            await sandbox.remove(skills.every_skill(task, await sandbox.walk("/")))
        return await sandbox.snapshot()


def _as_service(image: Image, service: Mapping[str, Any]) -> Image:
    """With what a Compose file overrides."""
    return replace(
        image,
        env={**image.env, **service.get("environment", {})},
        workdir=service.get("working_dir", image.workdir),
        user=str(service.get("user", image.user)),
        entrypoint=tuple(service.get("entrypoint", image.entrypoint)),
        command=tuple(service.get("command", image.command)),
        healthcheck=_healthcheck(service["healthcheck"]) if "healthcheck" in service else image.healthcheck,
    )


def _healthcheck(given: Mapping[str, Any]) -> Healthcheck | None:
    def nanoseconds(key: str) -> float:
        parts = re.findall(r"([\d.]+)(ms|us|[hms])", str(given.get(key, "")))
        return sum(float(amount) * _NANOSECONDS[unit] for amount, unit in parts)

    test = None if given.get("disable") else given.get("test")
    times = {
        "Interval": nanoseconds("interval"),
        "Timeout": nanoseconds("timeout"),
        "StartPeriod": nanoseconds("start_period"),
    }
    return Healthcheck.from_docker(
        {"Test": ["CMD-SHELL", test] if isinstance(test, str) else test, "Retries": given.get("retries"), **times}
    )
