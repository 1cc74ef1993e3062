"""Run a function in a worker that has its own mounts and process table, and for an ordinary user its own root.

The caller's process stays as it is. However the worker ends, the kernel takes all its sandboxes with it.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from benchvet.cache import cache_dir, make_cache
from benchvet.sandbox.native.tools import search_path, tool
from benchvet.sandbox.protocol import Caching, SandboxError, Work

_STOP_SECONDS = 20
_WORKER = (
    "from benchvet.garbage import collect_seldom; collect_seldom(); "
    "from benchvet.sandbox.native.worker import main; main()"
)


def namespace_command() -> list[str]:
    if sys.platform != "linux":
        raise SandboxError("the native sandbox needs Linux")
    become_root = []
    if os.geteuid() != 0:
        store = [
            f"--root={cache_dir() / 'unshare'}",
            f"--runroot={cache_dir() / 'unshare'}",
            "--storage-driver=vfs",
        ]
        become_root = [tool("buildah"), *store, "unshare", "--"]
    return [*become_root, tool("unshare"), "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]


def host(work: Work, caching: Caching) -> Iterator[Any]:
    """Yield what `work` yields. It must be picklable, and so must they."""
    make_cache()
    # -P keeps the current folder, which may be a task's, off the import path.
    argv = [*namespace_command(), sys.executable, "-P", "-c", _WORKER]
    env = os.environ | {"PATH": search_path(), "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    with subprocess.Popen(
        argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env, start_new_session=True
    ) as worker:
        assert worker.stdin
        assert worker.stdout
        try:
            with suppress(BrokenPipeError):
                pickle.dump((work, caching), worker.stdin)
                worker.stdin.flush()
            with suppress(EOFError):
                while True:
                    yield pickle.load(worker.stdout)
        finally:
            # The end of its input tells the worker to stop, so our own death does too.
            with suppress(BrokenPipeError):
                worker.stdin.close()
            worker.stdout.close()
            try:
                worker.wait(_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                worker.kill()
    if worker.returncode:
        raise SandboxError(f"the sandbox worker failed with status {worker.returncode}; try `benchvet doctor`")
