"""Programs that are installed once on the host, and lent to sandboxes whose images lack them."""

import asyncio
import hashlib
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import AsyncFileLock

from benchvet.cache import cache_dir
from benchvet.sandbox.protocol import Architecture, SandboxError

NODE = "nodejs 24.*"
OLDEST_GLIBC = "2.28"
_CONDA_PLATFORMS: dict[Architecture, Any] = {"x64": "linux-64", "arm64": "linux-aarch64"}


@dataclass(frozen=True)
class Bundle:
    name: str
    architecture: Architecture
    conda: tuple[str, ...]
    npm: tuple[str, ...] = ()

    @property
    def home(self) -> str:
        """Its folder in a sandbox."""
        return f"/benchvet/{self.name}"

    async def installed(self) -> Path:
        """A tree that holds `home` and nothing else."""
        digest = hashlib.sha256(repr(self).encode()).hexdigest()[:12]
        tree = cache_dir() / "bundles" / f"{self.name}-{self.architecture}-{digest}"
        tree.parent.mkdir(parents=True, exist_ok=True)
        async with AsyncFileLock(tree.parent / "lock", run_in_executor=False):
            if not tree.exists():
                draft = tree.with_name("draft")
                shutil.rmtree(draft, ignore_errors=True)
                await self._install(draft / self.home.lstrip("/"))
                draft.rename(tree)
        return tree

    async def _install(self, home: Path) -> None:
        home.mkdir(parents=True)
        if self.conda:
            await _conda_install(self.conda, home, self.home, _CONDA_PLATFORMS[self.architecture])
        if self.npm:
            node = cache_dir() / "bundles/host-node"
            await _conda_install((NODE,), node, str(node), None)
            # No install script runs: the packages are for the sandbox, not for this machine.
            argv = [f"{node}/bin/node", f"{node}/bin/npm", "install", "--ignore-scripts", "--no-audit", "--no-fund"]
            argv += [f"--prefix={home}", "--os=linux", f"--cpu={self.architecture}", "--libc=glibc", "--", *self.npm]
            done = await asyncio.to_thread(subprocess.run, argv, capture_output=True, text=True, cwd=home, umask=0o022)
            if done.returncode:
                raise SandboxError(f"npm could not install {' '.join(self.npm)}: {' '.join(done.stderr.split())[:400]}")


async def _conda_install(specs: tuple[str, ...], folder: Path, final_folder: str, platform: Any) -> None:
    """With no platform, for this machine."""
    import rattler

    versions = {"__glibc": OLDEST_GLIBC, "__linux": "4.18", "__unix": "0"}
    lent = [
        rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0"))
        for name, version in versions.items()
    ]
    subdir, downloads = rattler.Subdir(platform) if platform else rattler.Subdir.current(), cache_dir() / "conda"
    try:
        records = await rattler.solve(
            [os.environ.get("BENCHVET_CONDA_CHANNEL") or "conda-forge"],
            specs,
            rattler.Gateway(downloads / "index"),
            [subdir, "noarch"],
            virtual_packages=lent if platform else rattler.VirtualPackage.detect(),
        )
        await rattler.install(
            records, folder, downloads, platform=subdir, show_progress=False, alternative_target_prefix=final_folder
        )
    except Exception as error:  # rattler's errors have no common base.
        raise SandboxError(f"{', '.join(specs)} could not be installed from conda-forge: {error}") from None
