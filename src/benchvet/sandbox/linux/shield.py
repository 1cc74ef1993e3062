"""Make a view of a Docker sandbox with private folders, and hand it to that sandbox's steward.

Only this needs the right to mount. It runs for a moment, in a container of its own that holds nothing of the task.
"""

import ctypes
import json
import os
import socket
from pathlib import Path

from benchvet.sandbox.linux import kernel
from benchvet.sandbox.linux.rootfs import RootFs

_CLONE_NEWNS = 0x20000


def main() -> None:
    order, libc = json.loads(os.environ["ORDER"]), ctypes.CDLL(None)
    if libc.setns(os.open("/proc/1/ns/mnt", os.O_RDONLY), _CLONE_NEWNS):
        raise OSError("the sandbox's mounts can't be joined")
    # A folder that is a mount point for the agent too can't be removed, which would detach the private mount.
    for folder in order["anchored"]:
        with RootFs(Path("/")).opened(folder, follow=False) as fd:
            kernel.mount(kernel.fd_path(fd), kernel.fd_path(fd), flags=kernel.MS_BIND)
    if libc.unshare(_CLONE_NEWNS):
        raise OSError("a mount namespace can't be made")
    for folder in order["private"]:
        with RootFs(Path("/")).opened(folder, follow=False) as fd:
            kernel.mount("tmpfs", kernel.fd_path(fd), "tmpfs", kernel.MS_NOSUID | kernel.MS_NODEV, "mode=755")
    with socket.socket(socket.AF_UNIX) as steward:
        steward.connect(f"\0{order['address']}")
        held = [os.open("/", os.O_PATH), os.open("/proc/self/ns/mnt", os.O_RDONLY)]
        socket.send_fds(steward, [order["proof"].encode()], held)
