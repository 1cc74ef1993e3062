import json
import os
import subprocess
from functools import partial
from pathlib import Path

import pytest
from support.bench import BENCHVET, assert_passes, base_image, verifier
from support.servers import web_server

from benchvet.sandbox.backends import require_backend
from benchvet.sandbox.native import cgroups
from benchvet.sandbox.protocol import Caching, Command, Entry, Recipe, Setup

needs_cgroups = pytest.mark.skipif(not cgroups.controllers(), reason="limits need root")


async def fork_twice(image_name, backend):
    async with backend.image(Recipe(Path(), None, image_name, (), 300)) as image, backend.open(image) as sandbox:
        await sandbox.start(Setup(network=False))
        work = "echo new >/new; echo x >>/etc/passwd; rm /etc/issue; rm -r /etc/skel; mkdir /etc/skel; sleep 60 &"
        await sandbox.exec(Command(work, "/tmp/log"))
        yield {change.entry.path: change.kind for change in await sandbox.diff()}
        snapshot = await sandbox.snapshot()
        await sandbox.put([Entry("/new", content=b"later")])
    for _ in range(2):
        async with backend.open(snapshot) as fork:
            yield await fork.get("/new", 99), await fork.stat("/etc/issue"), await fork.walk("/etc/skel")
            await fork.remove(["/new"])
            yield [(change.kind, change.entry.path) for change in await fork.diff()]


def test_forks_start_from_the_snapshot_and_not_from_each_other(sandbox):
    diff, *forks = require_backend(sandbox).host(partial(fork_twice, base_image()), Caching())
    assert {path: kind for path, kind in diff.items() if "skel" not in path} == {
        "/new": "added",
        "/tmp/log": "added",
        "/etc/passwd": "modified",
        "/etc/issue": "deleted",
    }
    assert diff["/etc/skel/.bashrc"] == "deleted"
    assert forks == [(b"new\n", None, []), [("deleted", "/new")]] * 2


@pytest.mark.parametrize("rules", ["plain", "guarded"])
def test_a_sandbox_is_as_closed_as_dockers(bench, sandbox, rules):
    bench.env["SENTINEL"] = "of-the-host"
    with web_server(lambda _: (200, b"")) as (port, asked):
        closed = f"""
            test $(( 0x$(awk '/CapBnd/ {{print $2}}' /proc/self/status) & ~0xa80425fb )) = 0
            grep -q 'Seccomp:.2' /proc/self/status
            test -z "$(unshare -U echo entered)"
            test -z "$(cat /proc/kcore /proc/keys | head -c 1; ls /sys/firmware)"
            grep ' /proc/sys ro' /proc/self/mountinfo
            test -z "$(find /dev -type b)"
            test ! -e {bench.folder}
            test -z "$(env | grep of-the-host; grep -la of-the-host /proc/*/environ)"
            test -z "$(curl -sm 2 127.0.0.1:{port} && echo reached; curl -sm 2 10.0.2.2:{port} && echo reached)"
            test -e /sys/class/net/eth0
        """
        bench.task(solve=f"set -ex\n{closed}\ntouch done", check=f"test -f done\n{closed}")
        assert_passes(bench.trial("--rules", rules))
    assert not asked


def test_no_network_leaves_only_loopback_for_each_phase_that_asks(bench, sandbox):
    interfaces = "$(ls /sys/class/net | grep -c ^eth)"
    phases = {
        "offline": ("", 'network_mode = "no-network"', "0 0"),
        "agent": ('[agent]\nnetwork_mode = "no-network"', "", "0 1"),
        "verifier": ('[verifier]\nnetwork_mode = "no-network"', "", "1 0"),
    }
    for name, (settings, environment, expected) in phases.items():
        check = f'test "$(cat seen) {interfaces}" = "{expected}"'
        bench.task(name, settings=settings, environment=environment, solve=f"echo {interfaces} >seen", check=check)
    for trial in bench.trials().values():
        assert_passes(trial)


@pytest.mark.parametrize("rules", ["plain", "guarded"])
def test_links_never_lead_to_the_hosts_files(bench, sandbox, rules):
    outside = bench.folder / "outside"
    outside.mkdir()
    (outside / "secret").write_text("0.4242")
    path = bench.task(
        solve=f"""
            ln -s {outside} /tests; ln -s ../../../../../../..{outside}/secret /logs/agent/stolen
            ln -s {outside}/secret /logs/verifier/test-stdout.txt
            mkfifo /logs/agent/pipe; rm -r /logs/artifacts; ln -s {outside} /logs/artifacts
        """,
        test_sh=f"#!/bin/sh\ncat /tests/link; ln -s {outside}/secret /logs/verifier/reward.txt\n",
    )
    (path / "tests/link").symlink_to(outside / "secret")
    trial = bench.trial("--rules", rules)
    assert (trial["status"], trial["cause_kind"]) == ("unscored", "no-reward")
    assert b"\n0.4242" not in bench.stored()
    assert not [file for file in (bench.folder / "jobs").rglob("*") if file.name in ("stolen", "secret", "pipe")]
    assert [(file.name, file.read_text()) for file in outside.iterdir()] == [("secret", "0.4242")]


@needs_cgroups
def test_memory_cpu_and_process_limits_hold_and_storage_is_recorded(bench, sandbox):
    hog = "python3 -c 'b\"x\" * (400 << 20)'"
    bench.task("agent", environment="memory_mb = 64", solve=f"{hog} && touch done")
    bench.task("verifier", environment="memory_mb = 64", check=hog)
    limits = "cat /sys/fs/cgroup/{cpu/cpu.cfs_quota_us,cpu.max,pids/pids.max,pids.max} >limits"
    bench.task(
        "set", environment="cpus = 0.5\nstorage_mb = 9", solve=limits, check="grep ^50000 limits; grep ^4096 limits"
    )
    trials = bench.trials()
    assert [(trials[name]["status"], trials[name]["cause_kind"]) for name in ("agent", "verifier")] == [
        ("scored", "memory"),
        ("unscored", "memory"),
    ]
    assert_passes(trials["set"])
    assert trials["set"]["unenforced_limits"] == ["storage_mb"]


def test_a_proxy_reaches_builds_agents_and_verifiers_and_is_never_stored(bench):
    fetch = "curl -sf http://mirror.test/{}; env".format
    bench.task(
        dockerfile=f"RUN {fetch('build')}",
        solve=fetch("agent"),
        check=f"{fetch('verifier')}; echo $NO_PROXY | grep internal.test",
    )
    with web_server(lambda _: (200, b"")) as (port, asked):
        bench.env.update(HTTP_PROXY=f"http://me:hunter22@127.0.0.1:{port}", NO_PROXY="internal.test")
        assert_passes(bench.trial())
    assert asked == [f"http://mirror.test/{phase}" for phase in ("build", "agent", "verifier")]
    assert b"hunter22" not in bench.stored()
    cache = Path(os.environ["BENCHVET_CACHE"])
    records = [*cache.glob("images/*.json"), *cache.glob("store/overlay-images/*/*")]
    assert not [record for record in records if b"hunter22" in record.read_bytes()]


def test_a_task_gets_only_the_variables_that_the_user_passes(bench):
    bench.env.update(TOKEN="s3cret-value", OTHER="not-passed")
    bench.task(
        settings='[verifier.env]\nKEY = "${TOKEN}"\nMODE = "${OTHER:-default}"',
        check='env; test "${#KEY} $MODE" = "12 default"',
    )
    refused = bench.trial()
    assert (refused["status"], "--pass-env TOKEN" in refused["cause"]) == ("errored", True)
    assert_passes(bench.trial("--pass-env", "TOKEN"))
    assert b"s3cret-value" not in bench.stored()


@pytest.mark.skipif(os.geteuid() != 0, reason="the whole suite is running as an ordinary user")
def test_an_ordinary_user_can_build_run_and_audit(bench):
    bench.task(
        dockerfile="RUN useradd dev && chown dev /app && rm /etc/issue",
        settings='[agent]\nuser = "dev"',
        environment="memory_mb = 512",
        test_sh=verifier("test $(stat -c %U done) = dev; test ! -e /etc/issue; test -e /sys/class/net/eth0"),
    )

    def as_user(*words):
        launcher = Path(__file__).with_name("support") / "as_ordinary_user.py"
        argv = ["unshare", "--mount", Path(BENCHVET).with_name("python"), launcher, bench.folder, BENCHVET, *words]
        done = subprocess.run([*argv, "--json"], capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    (trial,) = as_user("run", "tasks")["trials"]
    assert_passes(trial)
    assert trial["unenforced_limits"] == ["memory_mb", "processes"]
    assert as_user("audit", "tasks")["tasks"][0]["verdict"] == "clear"
    subprocess.run(["rm", "-rf", bench.folder / ".cache"], check=True)


def test_runc_serves_where_crun_is_not_wanted(bench):
    bench.env["BENCHVET_RUNTIME"] = "runc"
    bench.task(solve="touch done; sleep 60 &", check="test -f done; grep -a sleep /proc/*/cmdline")
    assert_passes(bench.trial())


# A route to 169.254.0.0/16 that rejects, and no right to remove it. Nothing is sent there.
LINK_LOCAL_IS_CLOSED = (
    "grep -P '\\t0000FEA9\\t0+\\t0201\\t.*\\t0000FFFF\\t' /proc/net/route && "
    "test $(( 0x$(awk '/CapBnd/ {print $2}' /proc/self/status) >> 12 & 1 )) = 0"
)


def test_link_local_addresses_are_unreachable(bench, sandbox):
    build = f"RUN {LINK_LOCAL_IS_CLOSED}" if sandbox == "native" else ""
    late = '[agent]\nnetwork_mode = "no-network"'
    check = f"test -f done && {LINK_LOCAL_IS_CLOSED}"
    for name, settings in {"online": "", "online-later": late}.items():
        bench.task(
            name, dockerfile=build, settings=settings, solve=f"{LINK_LOCAL_IS_CLOSED} && touch done", check=check
        )
    for trial in bench.trials().values():
        assert_passes(trial)


@needs_cgroups
def test_a_sandbox_may_swap_as_much_as_its_memory(bench, sandbox):
    limits = "cat /sys/fs/cgroup/{memory/memory.memsw.limit_in_bytes,memory.swap.max} >limits"
    bench.task(
        environment="memory_mb = 64",
        solve=limits,
        check=f"grep -x {(64 if cgroups.is_unified() else 128) << 20} limits",
    )
    assert_passes(bench.trial())
