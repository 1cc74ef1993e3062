"""Start a command from a steward, as another user and with or without the shield."""

import ctypes
import os
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NoReturn

# The kernel refuses ptrace and /proc/PID/root of a process that holds a capability which the caller lacks.
_SHIELD = 27  # CAP_MKNOD
_NETWORK_CONTROL = 12  # CAP_NET_ADMIN
_KEEP_CAPABILITIES, _DROP_FROM_BOUNDING, _AMBIENT, _RAISE, _CAPABILITY_VERSION = 8, 24, 47, 2, 0x20080522
_libc = ctypes.CDLL(None)


def withhold_network_control() -> None:
    """From every command that is started after this."""
    if _libc.prctl(_DROP_FROM_BOUNDING, _NETWORK_CONTROL, 0, 0, 0):
        raise OSError("CAP_NET_ADMIN can't be dropped")


def become(argv: Sequence[str], how: Mapping[str, Any], streams: Sequence[int], root: int | None) -> NoReturn:
    """For the child of a fork."""
    try:
        os.setsid()
        for number, fd in enumerate(streams):
            os.dup2(fd, number)
        for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored, signal.SIG_DFL)
        # At the memory limit the kernel must take the command, and not the steward.
        with suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
            score.write("500")
        if how["cpus"]:
            os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: how["cpus"]])
        if root is not None:
            os.fchdir(root)
            os.chroot(".")
        os.chdir(how["cwd"])
        _switch_user(how["uid"], how["gid"], how["groups"], how["shielded"])
        os.execvpe(argv[0], list(argv), how["env"])
    except BaseException as error:
        os.write(2, f"{argv[0]}: {error}\n".encode(errors="replace"))
    os._exit(127)


def _switch_user(uid: int, gid: int, groups: Sequence[int], shielded: bool) -> None:
    _libc.prctl(*((_KEEP_CAPABILITIES, 1) if shielded else (_DROP_FROM_BOUNDING, _SHIELD)), 0, 0, 0)
    os.setgroups(groups)
    os.setgid(gid)
    os.setuid(uid)
    if shielded and uid:
        only = 1 << _SHIELD
        _libc.capset((ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)(only, only, only, 0, 0, 0))
        _libc.prctl(_AMBIENT, _RAISE, _SHIELD, 0, 0)
