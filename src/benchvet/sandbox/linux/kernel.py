"""The few Linux calls that Python's standard library lacks."""

import ctypes
import fcntl
import os
import socket
import struct
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

MS_NOSUID, MS_NODEV, MS_BIND = 2, 4, 4096
_MNT_DETACH = 2
_CLONE_NEWNET = 0x40000000
_SYS_OPENAT2 = 437
_SIOCADDRT, _RTF_UP, _RTF_REJECT = 0x890B, 0x1, 0x200
_RESOLVE_NO_MAGICLINKS, _RESOLVE_NO_SYMLINKS, _RESOLVE_IN_ROOT = 0x02, 0x04, 0x10

_libc = ctypes.CDLL(None, use_errno=True)


def _checked(result: int, subject: object) -> int:
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number), str(subject))
    return result


def fd_path(fd: int) -> str:
    return f"/proc/self/fd/{fd}"


def mount(source: str, target: str | os.PathLike[str], kind: str = "", flags: int = 0, data: str = "") -> None:
    arguments = os.fsencode(source), os.fsencode(target), kind.encode(), ctypes.c_ulong(flags), data.encode()
    _checked(_libc.mount(*arguments), f"mount {kind} {target}")


def unmount(target: os.PathLike[str]) -> None:
    _checked(_libc.umount2(os.fsencode(target), _MNT_DETACH), target)


def open_in_root(root: int, path: str, flags: int, *, follow: bool = True) -> int:
    """Open a path as if `root` were `/`. The kernel keeps links and `..` inside it, with no race."""
    resolve = _RESOLVE_IN_ROOT | _RESOLVE_NO_MAGICLINKS | (0 if follow else _RESOLVE_NO_SYMLINKS)
    how = (ctypes.c_uint64 * 3)(flags | os.O_CLOEXEC, 0, resolve)
    size = ctypes.c_size_t(ctypes.sizeof(how))
    while True:
        try:
            return _checked(_libc.syscall(_SYS_OPENAT2, root, os.fsencode(path), how, size), path)
        except BlockingIOError:  # The kernel asks for a retry when any rename races with a `..`.
            continue


def close_link_local() -> None:
    """Make 169.254.0.0/16, where clouds serve credentials, unreachable from this thread's network namespace."""
    target, gateway, mask = (
        struct.pack("H2x4s8x", socket.AF_INET, socket.inet_aton(address))
        for address in ("169.254.0.0", "0.0.0.0", "255.255.0.0")
    )
    route = struct.pack("L16s16s16sH", 0, target, gateway, mask, _RTF_UP | _RTF_REJECT).ljust(128, b"\0")
    with socket.socket() as control:
        fcntl.ioctl(control, _SIOCADDRT, route)


def in_network(namespace: int | None, action: Callable[[], T]) -> T:
    """Act in a network namespace, or in a new one. A spare thread goes, since only root could come back."""
    from concurrent.futures import ThreadPoolExecutor  # It would slow the start of every steward.

    def enter_and_act() -> T:
        moved = _libc.unshare(_CLONE_NEWNET) if namespace is None else _libc.setns(namespace, _CLONE_NEWNET)
        _checked(moved, "network namespace")
        return action()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(enter_and_act).result()
