"""Where an agent works, and as whom."""

import posixpath
import re
import stat
from itertools import count

from benchvet.errors import TaskError
from benchvet.sandbox.accounts import MAX_TABLE_BYTES, find_account, read_table
from benchvet.sandbox.protocol import Entry, Image, Sandbox
from benchvet.tasks.model import Task

SYSTEM_FOLDERS = (
    *("/bin", "/boot", "/dev", "/etc", "/lib", "/lib32", "/lib64", "/libx32", "/proc", "/run", "/sbin"),
    *("/sys", "/usr", "/var"),
)
RUNNER_FOLDERS = ("/logs", "/tests", "/verifier", "/solution", "/oracle", "/benchvet")


_TOOL_CACHE = re.compile(
    r"/(?:\.git|__pycache__|\.pytest_cache|node_modules|(?:site|dist)-packages|\.?venv|\.cache/(?:pip|uv)|\.npm|\.cargo)/"
    r"|/\.(?:bashrc|profile|bash_logout)$|\.pyc$|^/instruction\.md$|^/(?:logs|benchvet)/"
)


def is_under(path: str, *folders: str) -> bool:
    return f"{path}/".startswith(tuple(folder.rstrip("/") + "/" for folder in folders))


def is_clutter(path: str, *own_folders: str) -> bool:
    """A file of the system, of a tool's cache or of the runner, rather than of the task."""
    is_own = is_under(path, "/usr/src", "/var/www", *(folder for folder in own_folders if folder != "/"))
    return bool(_TOOL_CACHE.search(path)) or (is_under(path, *SYSTEM_FOLDERS) and not is_own)


def workdir_of(task: Task, image: Image) -> str:
    workdir = posixpath.normpath(posixpath.join("/", task.config.environment.workdir or image.workdir))
    return "/root" if workdir == "/" and task.layout == "benchflow" else workdir


def agent_user_of(task: Task, image: Image) -> str:
    return image.user if task.config.agent.user is None else task.config.agent.user


async def admit(sandbox: Sandbox, user: str, workdir: str, owns_workspace: bool) -> None:
    """Create the user if the image lacks it, and then, or if asked, hand it the workspace."""
    try:
        account = await find_account(sandbox, user)
    except TaskError:
        await _add_user(sandbox, user)
        account, owns_workspace = await find_account(sandbox, user), True
        await sandbox.put([Entry(account.home, stat.S_IFDIR | 0o755)])
        await sandbox.chown([account.home], (account.uid, account.gid))
    if owns_workspace:
        owned = [
            entry.path
            for entry in await sandbox.walk(workdir)
            if workdir != "/" or not is_under(entry.path, *SYSTEM_FOLDERS, *RUNNER_FOLDERS, "/tmp", "/home")
        ]
        await sandbox.chown([workdir, *owned], (account.uid, account.gid))
        parent = workdir
        while (parent := posixpath.dirname(parent)) != "/":
            await sandbox.put([Entry(parent, stat.S_IFDIR | stat.S_IXOTH)])


async def _add_user(sandbox: Sandbox, name: str) -> None:
    taken = {int(row[2]) for table in ("/etc/passwd", "/etc/group") for row in await read_table(sandbox, table)}
    number = next(candidate for candidate in count(1000) if candidate not in taken)
    lines = {
        "/etc/passwd": f"{name}:x:{number}:{number}::/home/{name}:/bin/sh",
        "/etc/group": f"{name}:x:{number}:",
    }
    for path, line in lines.items():
        rows = (await sandbox.get(path, MAX_TABLE_BYTES) or b"").splitlines()
        await sandbox.put([Entry(path, content=b"\n".join([*rows, line.encode(), b""]))])
