"""What this machine can run, and the command that fixes what it can't."""

import getpass
import os
import platform
import re
import shlex
import subprocess
import sys
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from pathlib import Path

from benchvet.errors import UsageError
from benchvet.records import Record
from benchvet.sandbox import disguises
from benchvet.sandbox.native import buildah, cgroups, network, seccomp
from benchvet.sandbox.native.host import host
from benchvet.sandbox.native.tools import EXTRA_TOOLS, tool
from benchvet.sandbox.protocol import Backend, Caching, Image, SandboxError

_PACKAGES = {"runc": "runc", "buildah": "buildah", "slirp4netns": "slirp4netns", "unshare": "util-linux"}
_USER_NAMESPACE_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")


class Capability(Record):
    name: str
    available: bool
    required: bool
    """Whether nothing runs without it."""
    purpose: str
    fix: str | None


def _capability(name: str, available: object, purpose: str, fix: str, required: bool = False) -> Capability:
    if os.geteuid() == 0:
        fix = fix.replace("sudo ", "")
    return Capability(
        name=name,
        available=bool(available),
        required=required,
        purpose=purpose,
        fix=None if available else fix,
    )


def _installed(name: str) -> bool:
    try:
        return bool(tool(name))
    except SandboxError:
        return False


def _apt(package: str) -> str:
    return f"sudo apt-get install -y --no-remove {package}"


def requirements() -> Iterator[Capability]:
    """What can be told without starting anything."""
    kernel = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))
    recent = sys.platform == "linux" and kernel >= (5, 13)
    yield _capability("Linux 5.13", recent, "overlays and safe paths", "use Linux 5.13 or later", True)
    for name, package in _PACKAGES.items():
        yield _capability(name, _installed(name), "every sandbox", _apt(package), True)
    if recent and _installed("unshare"):
        probe = [tool("unshare"), *["--map-root-user"] * (os.geteuid() != 0), "--mount", "--pid", "--fork", "true"]
        may_unshare = not subprocess.run(probe, capture_output=True, check=False).returncode
        yield _capability("namespaces", may_unshare, "every sandbox", _namespace_fix(), True)
    has_profile = any(map(Path.exists, seccomp.PROFILES))
    yield _capability("seccomp profile", has_profile, "every sandbox", _apt("golang-github-containers-common"), True)
    if os.geteuid() != 0:
        user, ranges = getpass.getuser(), Path("/etc/subuid")
        yield _capability("newuidmap", _installed("newuidmap"), "running without root", _apt("uidmap"), True)
        has_ids = ranges.exists() and re.search(rf"^({re.escape(user)}|{os.geteuid()}):", ranges.read_text(), re.M)
        fix = f"sudo usermod --add-subuids 1000000-1065535 --add-subgids 1000000-1065535 {user}"
        yield _capability("subordinate ids", has_ids, "running without root", fix, True)


def examine() -> list[Capability]:
    found = list(requirements())
    if all(capability.available for capability in found):
        found.append(_namespaces())
    is_recent = _installed("buildah") and buildah.version() >= buildah.VOLUME_VERSION
    newer = f"micromamba create -y -p {shlex.quote(str(EXTRA_TOOLS))} -c conda-forge buildah"
    limits = cgroups.controllers() >= {"cpu", "memory", "pids"}
    return [
        *found,
        _capability("network", network.can_connect(), "tasks that use it", f"sudo chmod 666 {network.TUN_DEVICE}"),
        _capability("crun", _installed("crun"), "quicker starts", _apt("crun")),
        _capability("buildah 1.37", is_recent, "Dockerfiles with heredocs, and bases with a VOLUME", newer),
        _capability(
            "cgroups",
            limits,
            "CPU, memory and process limits",
            f"sudo {Path(sys.prefix, 'bin/benchvet')} ...",
        ),
        _capability("libfaketime", disguises.own_faketime(), "the check for dates", _apt("libfaketime")),
        _capability("locale sources", disguises.has_locales(), "the check for locales", _apt("locales")),
    ]


def _namespaces() -> Capability:
    purpose = "every sandbox"
    try:
        problem = "".join(host(_try_mounts, Caching()))
    except (SandboxError, UsageError, OSError, subprocess.SubprocessError) as error:
        problem = str(error)
    return _capability("overlayfs", not problem, problem or purpose, _namespace_fix(), True)


def _namespace_fix() -> str:
    if _USER_NAMESPACE_SWITCH.exists() and os.geteuid() != 0:
        return "sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0"
    return "export BENCHVET_CACHE=/var/tmp/benchvet  # on ext4, xfs or btrfs; a container needs --privileged"


async def _try_mounts(backend: Backend) -> AsyncGenerator[str, None]:
    empty = Image("", (str(Path(__file__).parent),), {}, "/", "", (), None)
    try:
        async with backend.open(empty), aclosing(network.Network()):
            pass
    except SandboxError as error:
        yield str(error)
