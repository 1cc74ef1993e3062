"""Pull, import and build images on the engine, under tags that say what they were made from."""

import asyncio
import hashlib
import json
import re
import tempfile
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any

from benchvet.sandbox import building
from benchvet.sandbox.docker.engine import OWNER, Engine, owner
from benchvet.sandbox.protocol import Image, ImageError, Recipe, SandboxError, architecture_of
from benchvet.sandbox.proxy import proxy_variables
from benchvet.tasks import dockerfile

# BuildKit numbers and times each line.
_PREFIX = re.compile(r"(?m)^#\d+ (?:\d+\.\d+ )?")


class Images:
    def __init__(self, engine: Engine, rebuild: bool) -> None:
        self._engine, self._rebuild = engine, rebuild

    async def get(self, recipe: Recipe) -> Image:
        about = await self._inspect(await self._engine.once(recipe, partial(self._resolve, recipe)))
        architecture = architecture_of(about["Architecture"])
        more = {
            "sandbox": "docker",
            "architecture": architecture,
            "is_emulated": architecture != self._engine.architecture,
        }
        return Image.configured(about["Id"].removeprefix("sha256:"), (about["Id"],), about.get("Config") or {}, **more)

    def _inspect(self, name: str) -> Awaitable[Any]:
        return self._engine.once(("inspect", name), partial(self._engine.call, "inspect_image", name))

    async def _exists(self, name: str) -> bool:
        try:
            return bool(await self._engine.call("inspect_image", name))
        except SandboxError:
            return False

    async def _resolve(self, recipe: Recipe) -> str:
        if building.is_only_a_base(recipe):
            return await self._base(building.sources(recipe)[0], recipe.timeout)
        return await self._tagged(await building.identity(recipe), partial(self._build, recipe))

    async def _tagged(self, parts: list[str], make: Callable[[str], Awaitable[None]]) -> str:
        tag = f"benchvet/{owner()}:{hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]}"

        async def find_or_make() -> str:
            if self._rebuild or not await self._exists(tag):
                await make(tag)
            return tag

        return await self._engine.once(tag, find_or_make)

    async def _base(self, source: building.Source, timeout: float) -> str:
        if source.is_tar:
            return await self._tagged([source.identity], partial(self._import, source))
        return await self._engine.once(source.identity, partial(self._pull, source.reference, timeout))

    async def _import(self, source: building.Source, tag: str) -> None:
        with source.checked_tar().open("rb") as tar:
            await self._engine.call("import_image_from_data", tar, *tag.split(":"), [f"LABEL {OWNER}={owner()}"])

    async def _pull(self, reference: str, timeout: float) -> str:
        """An image that the engine has is used as it is, as Harbor does: it may be in no registry."""
        if not await self._exists(reference):
            code, log = await self._engine.cli(["pull", "--quiet", reference], timeout=timeout)
            if code and "no matching manifest" in log:
                code, log = await self._engine.cli(
                    ["pull", "--quiet", "--platform=linux/amd64", reference], timeout=timeout
                )
            if code != 0:
                raise ImageError("timeout" if code is None else "pull", log)
        return reference

    async def _build(self, recipe: Recipe, tag: str) -> None:
        names = {source.name: await self._base(source, recipe.timeout) for source in building.sources(recipe)}
        text = dockerfile.replace_images(recipe.dockerfile or "", lambda name, _: names[name])
        proxies = await proxy_variables(None)
        words = ["build", f"--tag={tag}", f"--label={OWNER}={owner()}", *(f"--build-arg={name}" for name in proxies)]
        with tempfile.TemporaryDirectory() as folder:
            (context := Path(folder, "context")).mkdir()
            await asyncio.to_thread(building.stage, recipe.context, context)
            Path(folder, "Dockerfile").write_text(text)
            words += [*["--no-cache"] * self._rebuild, f"--file={folder}/Dockerfile", str(context)]
            code, log = await self._engine.cli(
                words, timeout=recipe.timeout, env={**proxies, "BUILDKIT_PROGRESS": "plain"}
            )
        if code != 0:
            raise ImageError("timeout" if code is None else "build", _PREFIX.sub("", log))
