"""Get the image that a task's trials start from."""

from collections.abc import Sequence

from benchvet.sandbox.bundles import Bundle
from benchvet.sandbox.protocol import Backend, Image, ImageError, Recipe, SandboxError
from benchvet.tasks.model import Task
from benchvet.trials import causes, environment, logs, skills
from benchvet.trials.outcome import Outcome


async def prepare_image(
    backend: Backend, task: Task, recipe: Recipe, arm: skills.Arm | None = None, bundles: Sequence[Bundle] = ()
) -> Image | Outcome:
    """The image, or the outcome of every trial that needed it. What is added here shows in no diff."""
    try:
        image = await backend.image(recipe)
        entries = [*environment.provided_entries(task, image), *(skills.staged(task) if arm == "with" else ())]
        if entries or arm == "without":
            async with backend.open(image) as sandbox:
                await sandbox.put(entries)
                if arm == "without":
                    await sandbox.remove(skills.every_skill(task, await sandbox.walk("/")))
                image = await sandbox.snapshot()
        for bundle in bundles:
            image = await backend.lend(image, await bundle.installed())
        return image
    except ImageError as error:
        log = logs.redact(error.log.encode(), ())
        cause = causes.image_failure(ImageError(error.stage, log.decode(errors="replace")))
        return Outcome("errored", cause=cause, logs={"build.txt": log})
    except SandboxError as error:
        return Outcome("errored", cause=causes.own_failure(error))
