"""Pull, import and build images on the engine, under tags that say what they were made from."""

import asyncio
import hashlib
import json
import re
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from benchvet.sandbox import building
from benchvet.sandbox.docker.engine import JOB, OWNER, Engine, owner
from benchvet.sandbox.docker.originals import Originals
from benchvet.sandbox.image_cache import ImageCache, Stack
from benchvet.sandbox.protocol import Caching, Image, ImageError, Recipe, SandboxError, architecture_of
from benchvet.sandbox.proxy import proxy_variables
from benchvet.tasks import dockerfile

# BuildKit numbers and times each line.
_PREFIX = re.compile(r"(?m)^#\d+ (?:\d+\.\d+ )?")
# An engine does not tell how large its disk is. Docker Desktop's has three times this by default.
_DEFAULT_LIMIT = 20 * 10**9


@dataclass(frozen=True)
class _Found:
    id: str
    name: str
    about: dict[str, Any]


class Images:
    kind = "docker"

    def __init__(self, engine: Engine, caching: Caching, originals: Originals) -> None:
        self._engine, self._rebuild, self._originals = engine, caching.rebuild, originals
        self._folder, self._stacks = engine.folder / "images", dict[str, Stack]()
        self.cache = ImageCache(self._folder, self, caching)

    @asynccontextmanager
    async def held(self, recipe: Recipe) -> AsyncIterator[Image]:
        if building.is_only_a_base(recipe):
            holding = self._base(building.sources(recipe)[0], recipe.timeout)
        else:
            holding = self._tagged(await building.identity(recipe), str(recipe.context), partial(self._build, recipe))
        async with holding as found:
            architecture, config = architecture_of(found.about["Architecture"]), found.about.get("Config") or {}
            more = {"architecture": architecture, "is_emulated": architecture != self._engine.architecture}
            yield Image.configured(found.id, (found.about["Id"],), config, sandbox=self.kind, **more)

    async def _find(self, name: str) -> _Found | None:
        with suppress(SandboxError):
            about = await self._engine.call("inspect_image", name)
            return _Found(about["Id"].removeprefix("sha256:"), name, about)
        return None

    def _named(
        self, name: str, origin: str, make: Callable[[str], Awaitable[None]]
    ) -> AbstractAsyncContextManager[_Found]:
        async def make_and_find() -> _Found:
            await make(name)
            if not (found := await self._find(name)):
                raise SandboxError(f"the engine does not have {name}, which was just made")
            return found

        key = hashlib.sha256(name.encode()).hexdigest()
        return self.cache.held(key, origin, partial(self._find, name), make_and_find)

    def _tagged(
        self, parts: list[str], origin: str, make: Callable[[str], Awaitable[None]]
    ) -> AbstractAsyncContextManager[_Found]:
        tag = f"benchvet/{owner()}:{hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]}"
        return self._named(tag, origin, make)

    def _base(self, source: building.Source, timeout: float) -> AbstractAsyncContextManager[_Found]:
        if source.is_tar:
            return self._tagged([source.identity], source.reference, partial(self._import, source))
        building.qualified(source.reference)
        return self._named(source.reference, source.reference, partial(self._pull, timeout))

    async def _import(self, source: building.Source, tag: str) -> None:
        with source.checked_tar().open("rb") as tar:
            await self._engine.call("import_image_from_data", tar, *tag.split(":"), [f"LABEL {OWNER}={owner()}"])

    async def _pull(self, timeout: float, reference: str) -> None:
        """An image that the engine has is used as it is, as Harbor does: it may be in no registry."""
        if await self._find(reference):
            return
        code, log = await self._engine.cli(["pull", "--quiet", reference], timeout=timeout)
        if code and "no matching manifest" in log:
            code, log = await self._engine.cli(
                ["pull", "--quiet", "--platform=linux/amd64", reference], timeout=timeout
            )
        if code != 0:
            raise ImageError("timeout" if code is None else "pull", log)
        # A pulled image can't be labelled, so this is what makes it ours to evict.
        if found := await self._find(reference):
            (self._folder / f"{found.id}.pulled").write_text(reference)

    async def _build(self, recipe: Recipe, tag: str) -> None:
        async with AsyncExitStack() as held:
            bases = {
                source.name: await held.enter_async_context(self._base(source, recipe.timeout))
                for source in building.sources(recipe)
            }
            text = dockerfile.replace_images(recipe.dockerfile or "", lambda name, _: bases[name].name)
            await self._run_build(recipe, text, tag)

    async def _run_build(self, recipe: Recipe, text: str, tag: str) -> None:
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

    async def _own(self) -> dict[str, list[str]]:
        """The names to remove each of our images by. Those that a user has given keep it on the engine."""
        own = {}
        for image in await self._engine.call("images"):
            image_id, labels = image["Id"].removeprefix("sha256:"), image.get("Labels") or {}
            tags, pulled = (
                [t for t in image["RepoTags"] or () if t != "<none>:<none>"],
                self._folder / f"{image_id}.pulled",
            )
            ours = [tag for tag in tags if tag.startswith(f"benchvet/{owner()}:")]
            if pulled.exists():
                own[image_id] = [pulled.read_text()]
            elif labels.get(OWNER) == owner() and JOB not in labels and image["Size"] and (ours or not tags):
                own[image_id] = ours or [image["Id"]]
        return own

    async def stacks(self) -> Mapping[str, Stack]:
        own = await self._own()
        for image_id in own.keys() - self._stacks.keys():
            about = await self._engine.call("inspect_image", image_id)
            self._stacks[image_id] = Stack(tuple(about["RootFS"].get("Layers", ())), about["Size"])
        return {image_id: self._stacks[image_id] for image_id in own}

    async def scratch_bytes(self) -> int:
        """The engine's containers are its own affair."""
        return 0

    async def remove(self, image_id: str) -> None:
        await self._originals.release(f"sha256:{image_id}")
        for name in (await self._own()).get(image_id, ()):
            await self._engine.call("remove_image", name)
        (self._folder / f"{image_id}.pulled").unlink(missing_ok=True)

    async def drop_unfinished(self) -> None:
        """The engine clears up after its own builds."""

    def default_limit(self, used: int) -> int:
        return _DEFAULT_LIMIT
