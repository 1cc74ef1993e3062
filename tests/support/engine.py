"""A real Docker engine that shares no loopback with the tests, and that can't see their folders."""

import os
import shlex
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from support.servers import wait_for

_QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


@contextmanager
def engine(programs):
    """Yields the variables that lead to it. Its processes, mounts and firewall end with its namespaces."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="benchvet-", dir="/var/tmp")))
        (folder / "cli-plugins").symlink_to(programs / "cli-plugins")
        variables = {
            "DOCKER_HOST": f"unix://{folder}/socket",
            "DOCKER_CONFIG": str(folder),
            "PATH": f"{programs}:{os.environ['PATH']}:/usr/sbin",
        }
        env = os.environ | variables
        daemon = ["dockerd", f"--host={env['DOCKER_HOST']}", f"--data-root={folder}/data"]
        start = f"mount -t tmpfs tmpfs /tmp; mount -t tmpfs tmpfs /run; exec {shlex.join(daemon)}"
        apart = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
        log = stack.enter_context((folder / "log").open("w"))
        server = stack.enter_context(subprocess.Popen([*apart, "sh", "-c", start], env=env, stdout=log, stderr=log))
        stack.callback(server.kill)

        def answers():
            assert server.poll() is None, (folder / "log").read_text()
            return not subprocess.run(["docker", "version"], env=env, **_QUIET).returncode

        wait_for(answers)
        way_out = ["slirp4netns", "--configure", "--disable-host-loopback", str(server.pid), "tap0"]
        stack.callback(stack.enter_context(subprocess.Popen(way_out, **_QUIET)).kill)
        yield variables
