"""Where the native sandbox finds its programs."""

import os
import shutil
import sys
from functools import cache
from pathlib import Path

from benchvet.sandbox.protocol import SandboxError

# `make setup` puts a newer buildah here when the distribution's is too old for heredocs.
EXTRA_TOOLS = Path(sys.prefix, "tools")


def search_path() -> str:
    return os.pathsep.join([str(EXTRA_TOOLS / "bin"), os.environ.get("PATH", os.defpath), "/usr/sbin"])


@cache
def tool(name: str) -> str:
    if path := shutil.which(name, path=search_path()):
        return path
    raise SandboxError(f"{name} is not installed; `benchvet doctor` says how to install it")


@cache
def is_rootless() -> bool:
    """Whether we are an ordinary user, or root only inside a user namespace."""
    return os.geteuid() != 0 or Path("/proc/self/uid_map").read_text().split() != ["0", "0", "4294967295"]
