"""Get each image once, and remember it under the digest of what it was made from."""

import asyncio
import hashlib
import json
import os
import stat
import tarfile
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

from filelock import AsyncFileLock

from benchvet.cache import cache_dir
from benchvet.once import Once
from benchvet.records import Record
from benchvet.sandbox.native import buildah
from benchvet.sandbox.native.rootfs import RootFs
from benchvet.sandbox.native.scratch import Scratch
from benchvet.sandbox.protocol import Entry, Image, Recipe, SandboxError
from benchvet.tasks import dockerfile, files
from benchvet.tasks.config import Healthcheck

_DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class _Stored(Record):
    id: str
    layers: list[str]
    config: dict[str, Any]


class Images:
    def __init__(self, scratch: Scratch, rebuild: bool) -> None:
        self._scratch, self._rebuild = scratch, rebuild
        self._buildah = buildah.Buildah(scratch)
        self._records = cache_dir() / "images"
        self._records.mkdir(exist_ok=True)
        self._once = Once()

    async def get(self, recipe: Recipe) -> Image:
        stored = await self._once(recipe, partial(self._resolve, recipe))
        config = stored.config
        return Image(
            id=stored.id,
            layers=(*(str(cache_dir() / layer) for layer in stored.layers), str(self._scratch.top_layer)),
            env={"PATH": _DEFAULT_PATH} | dict(item.partition("=")[::2] for item in config.get("Env") or []),
            workdir=config.get("WorkingDir") or "/",
            user=config.get("User") or "",
            entrypoint=tuple(config.get("Entrypoint") or ()),
            healthcheck=Healthcheck.from_docker(config.get("Healthcheck") or {}),
        )

    async def _resolve(self, recipe: Recipe) -> _Stored:
        text = recipe.dockerfile or ""
        names = [recipe.prebuilt] if recipe.prebuilt else [name for name, _ in dockerfile.named_images(text)]
        sources = {name: dict(recipe.replacements).get(name, name) for name in names}
        if len(names) == 1 and (recipe.prebuilt or dockerfile.is_only_from(text)):
            return await self._base(sources[names[0]], names[0], recipe.timeout)
        context = await asyncio.to_thread(files.digest, recipe.context, with_modes=True)
        key = [context, *(_identity(source, name) for name, source in sources.items())]
        return await self._cached(key, partial(self._build, recipe, sources))

    async def _base(self, source: str, name: str, timeout: float) -> _Stored:
        if _is_tar(source, name):
            return await self._cached([_identity(source, name)], partial(self._import, Path(source)))
        return await self._cached([_identity(source, name)], partial(self._buildah.pull, source, timeout))

    async def _import(self, tar: Path) -> str:
        if not tarfile.is_tarfile(tar):
            raise SandboxError(f"{tar} is not a tar of a root file system")
        return await self._buildah.import_tar(tar)

    async def _build(self, recipe: Recipe, sources: dict[str, str]) -> str:
        text = recipe.dockerfile or ""
        if dockerfile.has_heredocs(text) and buildah.version() < buildah.HEREDOC_VERSION:
            raise SandboxError("the Dockerfile has heredocs, which need a newer buildah; see `benchvet doctor`")
        ids = {name: (await self._base(source, name, recipe.timeout)).id for name, source in sources.items()}
        text = dockerfile.replace_images(text, lambda name, _: ids[name])
        with tempfile.TemporaryDirectory(dir=self._scratch.disk) as staged:
            await asyncio.to_thread(_stage, recipe.context, Path(staged))
            return await self._buildah.build(text, Path(staged), recipe.timeout)

    async def _cached(self, parts: list[str], make: Callable[[], Awaitable[str]]) -> _Stored:
        path = self._records / f"{hashlib.sha256(json.dumps(parts).encode()).hexdigest()}.json"

        async def load_or_make() -> _Stored:
            async with AsyncFileLock(path.with_suffix(".lock"), run_in_executor=False):
                with suppress(OSError, ValueError):
                    stored = _Stored.model_validate_json(path.read_bytes())
                    if not self._rebuild and all((cache_dir() / layer).exists() for layer in stored.layers):
                        return stored
                image_id = await make()
                config = await self._buildah.config(image_id)
                stored = _Stored(id=image_id, layers=self._buildah.layers(image_id), config=config)
                path.write_text(stored.model_dump_json())
                return stored

        return await self._once(path, load_or_make)


def _is_tar(source: str, name: str) -> bool:
    """Only the user's replacement may be a file of the host, never a name that the task gave."""
    return source != name and source.startswith("/")


def _identity(source: str, name: str) -> str:
    if not _is_tar(source, name):
        return buildah.qualified(source)
    status = os.stat(source)
    return f"{source} {status.st_size} {status.st_mtime_ns}"


def _stage(context: Path, staged: Path) -> None:
    """Copy a build context with its scripts repaired, and with no ignore file that is a link."""
    with closing(RootFs(staged)) as root:
        for relative, status in files.walk(context):
            source, mode = context / relative, status.st_mode
            if stat.S_ISLNK(mode):
                if not relative.endswith((".dockerignore", ".containerignore")):
                    root.write(Entry(relative, mode, link=os.readlink(source)))
            else:
                repaired = files.repaired_script(source) if stat.S_ISREG(mode) else None
                root.write(Entry(relative, mode, repaired or source))
                os.utime(staged / relative, ns=(status.st_atime_ns, status.st_mtime_ns))
