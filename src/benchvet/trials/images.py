"""Get the image that a task's trials start from."""

import re
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from typing import Any

from benchvet.sandbox.bundles import Bundle
from benchvet.sandbox.protocol import Architecture, Backend, Image, ImageError, Recipe, SandboxError
from benchvet.tasks.compose import MAIN
from benchvet.tasks.config import Healthcheck
from benchvet.tasks.model import Task
from benchvet.trials import causes, environment, skills
from benchvet.trials.outcome import Outcome

_NANOSECONDS = {"h": 3600e9, "m": 60e9, "s": 1e9, "ms": 1e6, "us": 1e3}
Bundles = Callable[[Architecture], Sequence[Bundle]]


@asynccontextmanager
async def prepared_image(
    backend: Backend, task: Task, recipe: Recipe, arm: skills.Arm | None = None, bundles: Bundles = lambda _: ()
) -> AsyncIterator[Image | Outcome]:
    """The image, or the outcome of every trial that needed it. What is added here shows in no diff."""
    async with AsyncExitStack() as held:
        prepared: Image | Outcome
        try:
            prepared = await _prepare(backend, held, task, recipe, arm, bundles)
        except ImageError as error:
            prepared = Outcome("errored", cause=causes.image_failure(error), logs={"build.txt": error.log.encode()})
        except SandboxError as error:
            prepared = Outcome("errored", cause=causes.own_failure(error))
        yield prepared


async def _prepare(
    backend: Backend, held: AsyncExitStack, task: Task, recipe: Recipe, arm: skills.Arm | None, bundles: Bundles
) -> Image:
    settings = task.compose.services if task.compose else {}
    images = {
        name: _as_service(await held.enter_async_context(backend.image(own)), settings.get(name, {}))
        for name, own in [(MAIN, recipe), *recipe.services]
    }
    image = images.pop(MAIN)
    entries = [*environment.provided_entries(task, image), *(skills.staged(task) if arm == "with" else ())]
    if entries or arm == "without":
        async with backend.open(image) as sandbox:
            await sandbox.put(entries)
            if arm == "without":
                await sandbox.remove(skills.every_skill(task, await sandbox.walk("/")))
            held.push_async_callback(backend.discard, image := await sandbox.snapshot())
    verifiers = {name: await held.enter_async_context(backend.image(own)) for name, own in recipe.verifiers}
    apart = [part.step_name for part in task.steps or (task,) if part.has_separate_verifier]
    image = replace(image, verifiers={name: verifiers.get(name, image) for name in apart})
    for bundle in bundles(image.architecture):
        image = await backend.lend(image, await bundle.installed())
    return replace(image, compose=task.compose, services=images, gpus=task.config.environment.gpus)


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
