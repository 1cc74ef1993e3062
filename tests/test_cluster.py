"""A real Ray cluster of three nodes, in a network of its own. No node can see the tests' folder."""

import json
import os
import secrets
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import psutil
import pytest
from support.bench import BENCHVET, KEY, assert_passes, base_image, base_tar, model_flags
from support.model_server import Shell, in_turns, model_server
from support.servers import wait_for

from benchvet.sandbox.linux.kernel import in_network

ADDRESS = "127.0.0.1:6379"
RAY = Path(sys.executable).with_name("ray")
LOGIN = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}


@contextmanager
def cluster(hidden):
    """Yields its folder, and each worker node's first process. The head has no processor."""
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ray-", dir="/var/tmp")))

        def node(name, *flags):
            env = {"PATH": os.environ["PATH"], "HOME": str(folder), "BENCHVET_CACHE": str(folder / name)}
            env |= {**LOGIN, "PYTHONUNBUFFERED": "1"}
            blind = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs tmpfs "$0" && exec "$@"', hidden]
            start = [RAY, "start", "--block", "--disable-usage-stats", "--object-store-memory=600000000", *flags]
            log = stack.enter_context((folder / f"{name}.log").open("w"))
            process = stack.enter_context(psutil.Popen([*blind, *start], env=env, stdout=log, stderr=log))
            stack.callback(kill_tree, process)
            return process

        def has_started(name):
            said = (folder / f"{name}.log").read_text()
            assert "Error: " not in said, said
            return "Ray runtime started" in said

        here = "--node-ip-address=127.0.0.1"
        node("head", "--head", here, "--num-cpus=0", "--include-dashboard=false", f"--temp-dir={folder}")
        wait_for(partial(has_started, "head"), 120)
        nodes = [node(name, f"--address={ADDRESS}", here, "--num-cpus=1") for name in "ab"]
        wait_for(lambda: all(map(has_started, "ab")), 120)
        yield folder, nodes


def kill_tree(process):
    for each in [*process.children(recursive=True), process] if process.is_running() else ():
        try:
            each.send_signal(signal.SIGKILL)
        except psutil.NoSuchProcess:
            continue


def is_sleeping(node):
    try:
        return any(child.cmdline() == ["sleep", "1.5"] for child in node.children(recursive=True))
    except psutil.Error:
        return False


def use_a_cluster(bench):
    bench.env |= LOGIN
    bench.flags = ["--ray", ADDRESS, "--base", f"{base_image()}={base_tar()}"]
    for name in "abcd":
        bench.task(
            name, solve="sleep 1.5; cp given done", check="grep -x gift done", files={"environment/given": "gift"}
        )
    with cluster(bench.folder) as (folder, nodes):
        with model_server(in_turns(Shell("cp given done"))) as (base, seen):
            trials = bench.trials(*model_flags(bench, base))
        for trial in trials.values():
            assert_passes(trial)
            assert trial["task_path"] == str(bench.tasks / trial["task"])
            assert Path(trial["folder"], "trajectory/acp_trajectory.jsonl").exists()
        assert all(KEY in request.headers["authorization"] for request in seen)
        assert all(list(folder.glob(f"{name}/images/*.json")) for name in "ab")
        assert KEY.encode() not in bench.stored()
        assert subprocess.run(["grep", "-rqs", "--exclude-dir=store", "-D", "skip", KEY, folder]).returncode

        argv = [BENCHVET, "run", bench.tasks, *bench.flags, "--trials=2", "--json"]
        with subprocess.Popen(argv, cwd=bench.folder, env=bench.env, stdout=subprocess.PIPE) as run:
            wait_for(partial(is_sleeping, nodes[0]), 120)
            kill_tree(nodes[0])
            assert [trial["reward"] for trial in json.load(run.stdout)["trials"]] == [1] * 8

        bench.task("weak", instruction="Write 6 times 7 to /app/n.txt.", solve="echo 42 >n.txt", check="test -f n.txt")
        (finding,) = bench.audit("-i", "weak", "--select", "accepts-wrong", "--trials", 1)["findings"]
        assert (finding["evidence"], Path(finding["script"]).exists()) == ("proven", True)
        assert str(folder).encode() not in bench.stored()


@pytest.mark.skipif(os.geteuid() != 0, reason="its namespaces need root")
def test_runs_and_audits_spread_over_nodes_and_outlive_one(bench):
    in_network(None, partial(use_a_cluster, bench))
