"""Usage: unshare --mount python as_ordinary_user.py HOME COMMAND...

Runs a command as a made-up user. Its account and devices exist only in this mount namespace.
"""

import os
import stat
import subprocess
import sys
from pathlib import Path

UID = 61234
home, command = Path(sys.argv[1]), sys.argv[2:]
os.umask(0o022)


def mount(*words):
    subprocess.run(["mount", "--no-canonicalize", *words], check=True)


needed = {path: os.open(path, os.O_PATH) for path in (home, Path(sys.base_prefix), Path(__file__).parents[2])}
for path, fd in needed.items():
    if closed := [parent for parent in path.parents if parent.exists() and not parent.stat().st_mode & stat.S_IXOTH]:
        mount("-t", "tmpfs", "-o", "mode=755", "tmpfs", closed[-1])
    if not path.exists():
        path.mkdir(parents=True)
        mount("--bind", f"/proc/{os.getpid()}/fd/{fd}", path)

mount("-t", "tmpfs", "-o", "mode=755", "tmpfs", "/mnt")
additions = {
    "passwd": f"tester:x:{UID}:{UID}::{home}:/bin/sh",
    "group": f"tester:x:{UID}:",
    "subuid": "tester:900000:65536",
    "subgid": "tester:900000:65536",
}
for name, line in additions.items():
    Path("/mnt", name).write_text(Path("/etc", name).read_text() + line + "\n")
    mount("--bind", f"/mnt/{name}", f"/etc/{name}")
os.mknod("/mnt/tun", stat.S_IFCHR, os.stat("/dev/net/tun").st_rdev)
os.chmod("/mnt/tun", 0o666)
mount("--bind", "/mnt/tun", "/dev/net/tun")

os.chown(home, UID, UID)
os.chdir(home)
os.setgroups([])
os.setgid(UID)
os.setuid(UID)
os.execve(command[0], command, {"HOME": str(home), "PATH": "/usr/bin:/bin", "USER": "tester"})
