"""What the runtime is asked to run: an OCI configuration at least as closed as Docker's default."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from benchvet.sandbox.accounts import Account
from benchvet.sandbox.native import cgroups, seccomp
from benchvet.sandbox.native.network import HOSTNAME
from benchvet.sandbox.native.tools import is_rootless
from benchvet.sandbox.protocol import Setup

# Docker's list, less MKNOD (see below) and NET_RAW, whose forged packets slirp4netns would deliver.
CAPABILITIES = (
    *("CAP_AUDIT_WRITE", "CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_FOWNER", "CAP_FSETID", "CAP_KILL"),
    *("CAP_NET_BIND_SERVICE", "CAP_SETFCAP", "CAP_SETGID", "CAP_SETPCAP", "CAP_SETUID", "CAP_SYS_CHROOT"),
)
# The kernel refuses ptrace and /proc/PID/root of a process that holds a capability which the caller lacks.
_SHIELD = "CAP_MKNOD"

_MASKED = [
    *(f"/proc/{name}" for name in ("acpi", "asound", "interrupts", "kcore", "keys", "latency_stats")),
    *(f"/proc/{name}" for name in ("sched_debug", "scsi", "timer_list", "timer_stats")),
    *("/sys/devices/virtual/powercap", "/sys/firmware"),
]
_READ_ONLY = ["/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"]
_SAFE = ["nosuid", "noexec", "nodev"]


def _mount(destination: str, kind: str, options: list[str], source: Path | None = None) -> dict[str, Any]:
    return {"destination": destination, "type": kind, "source": str(source or kind), "options": options}


def process(
    args: Sequence[str], env: Mapping[str, str], cwd: str, account: Account, shielded: bool = False
) -> dict[str, Any]:
    shield = [_SHIELD] if shielded else []
    bounding = [*CAPABILITIES, *shield]
    held = bounding if account.uid == 0 else shield
    kept = [] if account.uid == 0 else shield
    return {
        "args": list(args),
        "cwd": cwd,
        # When the machine runs out of memory, the kernel must take a sandbox's process and not the job.
        "oomScoreAdj": 500,
        "env": [f"{key}={value}" for key, value in {"HOME": account.home, "HOSTNAME": HOSTNAME, **env}.items()],
        "user": {"uid": account.uid, "gid": account.gid, "additionalGids": account.groups, "umask": 0o022},
        "capabilities": {
            "bounding": bounding,
            "effective": held,
            "permitted": held,
            "inheritable": kept,
            "ambient": kept,
        },
    }


def container(
    first: dict[str, Any], root: Path, bundle: Path, cgroup: str, setup: Setup, joined: Mapping[str, str]
) -> dict[str, Any]:
    """`joined` maps kinds of namespace to existing ones. `bundle` holds what a sandbox's containers share."""
    kinds = ["mount", "pid", "ipc", "uts", "network", *(["cgroup"] if cgroups.is_unified() else [])]
    mounts = [
        _mount("/proc", "proc", _SAFE),
        _mount("/dev", "tmpfs", ["nosuid", "strictatime", "mode=755", "size=65536k"]),
        _mount("/dev/pts", "devpts", ["nosuid", "noexec", "newinstance", "ptmxmode=0666", "mode=0620"]),
        _mount("/dev/shm", "bind", ["bind", *_SAFE], bundle / "shm"),
        _mount("/dev/mqueue", "mqueue", _SAFE),
        _mount("/sys", "sysfs", [*_SAFE, "ro"]),
    ]
    if cgroups.controllers():
        mounts.append(_mount("/sys/fs/cgroup", "cgroup", [*_SAFE, "ro"]))
    if setup.visible_cpus:
        mounts.append(_mount("/sys/devices/system/cpu/online", "bind", ["bind", *_SAFE, "ro"], bundle / "cpus"))
    sysctl = {
        "net.ipv4.ip_unprivileged_port_start": "0",
        "net.ipv4.ping_group_range": "0 0" if is_rootless() else "0 2147483647",
    }
    return {
        "ociVersion": "1.0.2",
        "process": first,
        "root": {"path": str(root)},
        **({} if "uts" in joined else {"hostname": HOSTNAME}),
        "mounts": mounts,
        "linux": {
            "namespaces": [{"type": kind} | ({"path": joined[kind]} if kind in joined else {}) for kind in kinds],
            **({"cgroupsPath": cgroup} if cgroup else {}),
            "resources": cgroups.resources(setup),
            "seccomp": seccomp.profile(CAPABILITIES),
            "sysctl": {} if "pid" in joined else sysctl,
            "maskedPaths": _MASKED,
            "readonlyPaths": _READ_ONLY,
        },
    }
