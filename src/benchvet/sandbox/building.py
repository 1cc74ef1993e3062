"""What every backend does on the way from a recipe to an image."""

import asyncio
import os
import re
import shutil
import stat
import tarfile
from dataclasses import dataclass
from pathlib import Path

from benchvet.sandbox.protocol import ImageError, Recipe, SandboxError
from benchvet.tasks import dockerfile, files

_REFERENCE = re.compile(r"[A-Za-z0-9][\w.:@/-]*")


def qualified(reference: str) -> str:
    """Docker's reading of a short name, which buildah would otherwise look up in its own lists."""
    if not _REFERENCE.fullmatch(reference):
        raise ImageError("pull", f"Error: {reference!r} is not the name of an image")
    host, slash, _ = reference.partition("/")
    if slash and ("." in host or ":" in host or host == "localhost"):
        return reference
    return f"docker.io/{reference}" if slash else f"docker.io/library/{reference}"


@dataclass(frozen=True)
class Source:
    """An image that a recipe names, and what is used for it."""

    name: str
    reference: str

    @property
    def is_tar(self) -> bool:
        """Only the user's replacement may be a file of the host, never a name that the task gave."""
        return self.reference != self.name and self.reference.startswith("/")

    @property
    def identity(self) -> str:
        if not self.is_tar:
            return qualified(self.reference)
        status = os.stat(self.reference)
        return f"{self.reference} {status.st_size} {status.st_mtime_ns}"

    def checked_tar(self) -> Path:
        if not tarfile.is_tarfile(self.reference):
            raise SandboxError(f"{self.reference} is not a tar of a root file system")
        return Path(self.reference)


def sources(recipe: Recipe) -> list[Source]:
    named = (
        [recipe.prebuilt] if recipe.prebuilt else [name for name, _ in dockerfile.named_images(recipe.dockerfile or "")]
    )
    return [Source(name, dict(recipe.replacements).get(name, name)) for name in dict.fromkeys(named)]


def is_only_a_base(recipe: Recipe) -> bool:
    return len(sources(recipe)) == 1 and bool(recipe.prebuilt or dockerfile.is_only_from(recipe.dockerfile or ""))


async def identity(recipe: Recipe) -> list[str]:
    """All that a built image depends on."""
    context = await asyncio.to_thread(files.digest, recipe.context, with_modes=True)
    return [context, recipe.dockerfile or "", *(source.identity for source in sources(recipe))]


def digest_of_sources(context: Path, step: dockerfile.Step) -> str:
    """Of all in the context that a step can see."""
    if step.sources == ():
        return ""
    real = context.resolve()
    has_links = any(os.path.realpath(real / path) != str(real / path) for path in step.sources or ())
    only = None if step.sources is None or has_links else (*step.sources, ".dockerignore", ".containerignore")
    return files.digest(context, with_modes=True, only=only)


def stage(context: Path, staged: Path) -> None:
    """Copy a build context with its scripts repaired, and with no ignore file that is a link."""
    for relative, status in files.walk(context):
        source, copy = context / relative, staged / relative
        if stat.S_ISLNK(status.st_mode):
            if not relative.endswith((".dockerignore", ".containerignore")):
                copy.symlink_to(os.readlink(source))
            continue
        if stat.S_ISDIR(status.st_mode):
            copy.mkdir()
        elif repaired := files.repaired_script(source):
            copy.write_bytes(repaired)
        else:
            shutil.copyfile(source, copy)
        copy.chmod(stat.S_IMODE(status.st_mode) | stat.S_IRWXU * stat.S_ISDIR(status.st_mode))
        os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))
