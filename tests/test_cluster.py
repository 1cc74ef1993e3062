"""A real Ray cluster of three nodes, in a network of its own. No node can see the tests' folder."""

import json
import os
import secrets
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import psutil
import pytest
from support.bench import BENCHVET, KEY, assert_passes, base_image, base_tar, model_flags
from support.model_server import Shell, in_turns, model_server
from support.servers import has_descendant, wait_for

from benchvet.sandbox.linux.kernel import in_network

ADDRESS = "127.0.0.1:6379"
WORKERS = {"a": 12000, "b": 13000}
# Nodes on one machine would race for the same ones.
PORTS = ("node-manager", "object-manager", "runtime-env-agent", "metrics-export", "dashboard-agent-grpc")
PORTS += ("dashboard-agent-listen", "min-worker")
RAY = Path(sys.executable).with_name("ray")
LOGIN = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}


@contextmanager
def cluster(hidden):
    """Yields its folder, and each worker node's first process. The head has no processor."""
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ray-", dir="/var/tmp")))

        def node(name, first_port, *flags):
            env = {"PATH": os.environ["PATH"], "HOME": str(folder), "BENCHVET_CACHE": str(folder / name)}
            env |= {**LOGIN, "PYTHONUNBUFFERED": "1"}
            blind = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs tmpfs "$0" && exec "$@"', hidden]
            start = [RAY, "start", "--block", "--disable-usage-stats", "--node-ip-address=127.0.0.1", *flags]
            start += ["--object-store-memory=600000000", f"--max-worker-port={first_port + 99}"]
            start += [f"--{kind}-port={port}" for port, kind in enumerate(PORTS, first_port)]
            log = folder / f"{name}.log"
            output = stack.enter_context(log.open("w"))
            process = stack.enter_context(psutil.Popen([*blind, *start], env=env, stdout=output, stderr=output))
            stack.callback(kill_tree, process)
            wait_for(lambda: process.poll() is not None or "Ray runtime started" in log.read_text(), 90)
            assert process.poll() is None, log.read_text()
            return process

        node("head", 11000, "--head", "--num-cpus=0", "--include-dashboard=false", f"--temp-dir={folder}")
        yield folder, [node(name, port, f"--address={ADDRESS}", "--num-cpus=1") for name, port in WORKERS.items()]


def kill_tree(process):
    for each in [*process.children(recursive=True), process] if process.is_running() else ():
        with suppress(psutil.NoSuchProcess):
            each.kill()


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
            wait_for(partial(has_descendant, nodes[0], ["sleep", "1.5"]), 120)
            kill_tree(nodes[0])
            assert [trial["reward"] for trial in json.load(run.stdout)["trials"]] == [1] * 8

        bench.task("weak", instruction="Write 6 times 7 to /app/n.txt.", solve="echo 42 >n.txt", check="test -f n.txt")
        (finding,) = bench.audit("-i", "weak", "--select", "accepts-wrong", "--trials", 1)["findings"]
        assert (finding["evidence"], Path(finding["script"]).exists()) == ("proven", True)
        assert str(folder).encode() not in bench.stored()


@pytest.mark.skipif(os.geteuid() != 0, reason="its namespaces need root")
@pytest.mark.long
def test_runs_and_audits_spread_over_nodes_and_outlive_one(bench):
    in_network(None, partial(use_a_cluster, bench))
