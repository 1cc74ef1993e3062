"""Bundles of programs as volumes, which are sent to an engine once and then lent read-only."""

import hashlib
import io
import re
import tarfile
import tempfile
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import docker
from filelock import AsyncFileLock

import benchvet
from benchvet.cache import cache_dir
from benchvet.sandbox.bundles import OLDEST_GLIBC, Bundle
from benchvet.sandbox.docker.engine import OWNER, Engine, connect, owner
from benchvet.sandbox.protocol import SandboxError

Files = Callable[[], Iterator[tuple[Path, str]]]
STEWARD = "/benchvet/steward"
_PYTHON = "python3.12"
_WHOLE = ".whole"
_PACKAGE = Path(benchvet.__file__).parent
_OWN_CODE = [_PACKAGE / "__init__.py", _PACKAGE / "sandbox/__init__.py", *sorted(_PACKAGE.glob("sandbox/linux/*.py"))]
_GLIBC = re.compile(r"ld-linux.*|lib(?:c|m|dl|pthread|rt|util)\.so\.\d")
_UNNEEDED = re.compile(
    r"/(?:site-packages|config-[^/]*|idlelib|ensurepip|lib2to3|tkinter|pydoc_data|test|__pycache__)/"
)


def steward_command(module: str, statement: str = "main()") -> list[str]:
    """With its own loader and C library, it runs in any image, even one for another architecture."""
    start = f"import sys; sys.path.append('{STEWARD}/code'); from benchvet.sandbox.linux.{module} import main"
    python = [f"{STEWARD}/lib/loader", "--library-path", f"{STEWARD}/lib", f"{STEWARD}/bin/{_PYTHON}"]
    return [*python, "-IS", "-Xutf8", "-c", f"{start}; {statement}"]


async def empty_image(engine: Engine) -> str:
    async def make() -> str:
        if not await engine.call("images", tag := f"benchvet/{owner()}:empty"):
            await engine.call("import_image_from_data", bytes(1024), *tag.split(":"), [f"LABEL {OWNER}={owner()}"])
        return tag

    return await engine.once("empty image", make)


async def steward_volume(engine: Engine) -> str:
    sysroot = {"x64": "sysroot_linux-64", "arm64": "sysroot_linux-aarch64"}[engine.architecture]
    bundle = Bundle("steward", engine.architecture, ("python 3.12.*", f"{sysroot} {OLDEST_GLIBC}.*"))
    code = hashlib.sha256(b"".join(path.read_bytes() for path in _OWN_CODE)).hexdigest()[:12]

    async def listing() -> Files:
        return partial(_steward_files, await bundle.installed() / STEWARD.lstrip("/"))

    return await _volume(engine, f"steward-{code}", listing, steward_command("steward", "import encodings.idna"))


def _steward_files(home: Path) -> Iterator[tuple[Path, str]]:
    for path in (home / "bin" / _PYTHON, *home.glob("lib/libffi.so.*"), *home.glob(f"lib/{_PYTHON}/**/*")):
        if path.is_file() and not _UNNEEDED.search(str(path.relative_to(home))):
            yield path.resolve(), str(path.relative_to(home))
    for path in home.glob("*/sysroot/lib64/*"):
        if _GLIBC.fullmatch(path.name):
            yield path.resolve(), "lib/loader" if path.name.startswith("ld-") else f"lib/{path.name}"
    yield from ((path, f"code/{path.relative_to(_PACKAGE.parent)}") for path in _OWN_CODE)


async def bundle_volume(engine: Engine, home: Path, name: str) -> str:
    async def listing() -> Files:
        return lambda: ((path, path.name) for path in home.iterdir())

    return await _volume(engine, name, listing)


async def _volume(
    engine: Engine, what: str, listing: Callable[[], Awaitable[Files]], first_run: Sequence[str] = ()
) -> str:
    """`first_run` may write to it, so that Python is compiled once and not in every sandbox."""
    name = f"benchvet-{owner()}-{what}"

    async def fill() -> str:
        async with AsyncFileLock(cache_dir() / "docker-jobs" / f"{name}.lock", run_in_executor=False):
            await engine.call("create_volume", name, labels={OWNER: owner()})
            settings = engine.api.create_host_config(binds=[f"{name}:{STEWARD}"], network_mode="none")
            options = {"command": first_run or ["none"], "host_config": settings, "labels": engine.labels}
            holder = await engine.call("create_container", await empty_image(engine), **options)
            with suppress(SandboxError):
                await engine.call(lambda: list(engine.api.get_archive(holder, f"{STEWARD}/{_WHOLE}")[0]))
                return name
            await engine.call(_send, engine, holder, await listing())
            for method in ("start", "wait") if first_run else ():
                await engine.call(method, holder)
        return name

    return await engine.once(name, fill)


def _send(engine: Engine, holder: str, files: Files) -> None:
    def as_root(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid = member.gid = 0
        member.mode |= 0o555 if member.isdir() or member.mode & 0o100 else 0o444
        return member

    with tempfile.TemporaryFile() as packed:
        with tarfile.open(fileobj=packed, mode="w") as tar:
            for path, name in files():
                tar.add(path, name, filter=as_root)
            # Last, so that a transfer which was cut short is made again.
            tar.addfile(tarfile.TarInfo(_WHOLE), io.BytesIO())
        packed.seek(0)
        engine.api.put_archive(holder, STEWARD, packed)


def remove_volumes() -> None:
    with connect(timeout=60) as api:
        for volume in api.volumes(filters={"label": f"{OWNER}={owner()}"})["Volumes"] or ():
            with suppress(docker.errors.APIError):
                api.remove_volume(volume["Name"])
