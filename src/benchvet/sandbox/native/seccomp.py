"""containers-common's seccomp profile, closed further to match Docker's default."""

import json
import platform
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import Any

from benchvet.sandbox.native.tools import EXTRA_TOOLS
from benchvet.sandbox.protocol import SandboxError

PROFILES = (Path("/usr/share/containers/seccomp.json"), EXTRA_TOOLS / "share/containers/seccomp.json")

_ARCHITECTURES = {
    "x86_64": ("amd64", ["SCMP_ARCH_X86_64", "SCMP_ARCH_X86"]),
    "aarch64": ("arm64", ["SCMP_ARCH_AARCH64", "SCMP_ARCH_ARM"]),
}
# Podman's profile allows these and Docker's does not.
_CLOSED = {
    *("mount", "umount", "umount2", "pivot_root", "mount_setattr", "move_mount", "open_tree"),
    *("fsconfig", "fsmount", "fsopen", "fspick", "setns", "unshare", "keyctl", "add_key", "request_key"),
    *("reboot", "syslog", "get_mempolicy", "set_mempolicy", "mbind", "pidfd_getfd", "userfaultfd"),
    *("io_uring_setup", "io_uring_enter", "io_uring_register", "bpf", "perf_event_open"),
}
_REWRITTEN = {"clone", "clone3", "socket"}
_NEW_NAMESPACE_FLAGS = 0x7E020000
_AF_VSOCK = 40
_ALLOW, _ERRNO, _EPERM, _ENOSYS = "SCMP_ACT_ALLOW", "SCMP_ACT_ERRNO", 1, 38


def _applies(rule: dict[str, Any], arch: str, capabilities: Collection[str]) -> bool:
    includes, excludes = rule.get("includes") or {}, rule.get("excludes") or {}
    return (
        arch in includes.get("arches", [arch])
        and all(name in capabilities for name in includes.get("caps", []))
        and arch not in excludes.get("arches", [])
        and not any(name in capabilities for name in excludes.get("caps", []))
    )


def _allow_if(name: str, **condition: int | str) -> dict[str, Any]:
    return {"names": [name], "action": _ALLOW, "args": [{"index": 0, **condition}]}


@cache
def profile(capabilities: tuple[str, ...]) -> dict[str, Any]:
    """In the OCI form, which buildah reads too."""
    source = next(filter(Path.exists, PROFILES), None)
    if source is None or platform.machine() not in _ARCHITECTURES:
        raise SandboxError("there is no seccomp profile for this machine; see `benchvet doctor`")
    arch, architectures = _ARCHITECTURES[platform.machine()]
    rules = [
        {"names": names, "action": _ALLOW, "args": rule.get("args") or []}
        for rule in json.loads(source.read_text())["syscalls"]
        if rule["action"] == _ALLOW and _applies(rule, arch, capabilities)
        if (names := [name for name in rule["names"] if name not in _CLOSED | _REWRITTEN])
    ]
    rules += [
        _allow_if("clone", op="SCMP_CMP_MASKED_EQ", value=_NEW_NAMESPACE_FLAGS, valueTwo=0),
        _allow_if("socket", op="SCMP_CMP_LT", value=_AF_VSOCK),
        # Its flags can't be inspected. ENOSYS makes the C library fall back to clone.
        {"names": ["clone3"], "action": _ERRNO, "errnoRet": _ENOSYS},
    ]
    return {
        "defaultAction": _ERRNO,
        "defaultErrnoRet": _EPERM,
        "architectures": architectures,
        "syscalls": rules,
    }
