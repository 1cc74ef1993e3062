"""Kills, torn files, full disks, greedy tasks and a cache with a limit."""

import json
import os
import random
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from support.bench import BENCHVET, REWARD, assert_passes, base_image, base_tar, script
from support.servers import wait_for, web_server

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="mounts and limits need root")
KILLS = int(os.environ.get("TEST_KILLS", 4))


def endings(results):
    return [(trial["id"], trial["status"], trial["reward"], trial["cause"]) for trial in results["trials"]]


def start(bench, *words):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return psutil.Popen([BENCHVET, *map(str, words)], cwd=bench.folder, env=bench.env, **quiet)


def kill_at_random(bench, first, job):
    """The command alone, or all that it has started, as a reboot would."""
    chance, words = random.Random(7), first
    for _ in range(KILLS):
        with start(bench, *words) as run:
            wait_for((job / "plan.json").exists)
            time.sleep(chance.uniform(0.3, 2))
            for process in [run, *(run.children(recursive=True) if chance.random() < 0.5 else ())]:
                with suppress(psutil.Error):
                    process.kill()
        words = ["resume", job]


def test_a_run_killed_again_and_again_ends_as_an_undisturbed_one(bench):
    for number in range(KILLS):
        reward = script(f"test -f done && echo 0.{number} >{REWARD}")
        bench.task(f"t{number}", solve="sleep 0.4; touch done", test_sh=reward)
    words, job = ["run", bench.tasks, "--trials", 6, "-j", 4], bench.folder / "jobs/killed"
    undisturbed = bench.json(*words)
    kill_at_random(bench, [*words, "--job-name", job.name], job)
    resumed = bench.json("resume", job)
    assert endings(resumed) == endings(undisturbed)
    assert (resumed.keys(), resumed["notes"], resumed["spoiled"]) == (undisturbed.keys(), [], [])


def test_an_audit_killed_again_and_again_ends_as_an_undisturbed_one(bench):
    bench.task("sound")
    bench.task("free", check="true")
    words, job = ["audit", bench.tasks, "--select", "nop-passes,flaky"], bench.folder / "jobs/killed"
    kill_at_random(bench, [*words, "--job-name", job.name], job)
    verdicts = {task["name"]: task["verdict"] for task in bench.json("resume", job, status=(1,))["tasks"]}
    assert verdicts == {"free": "defective", "sound": "clear"}


def test_resume_repeats_what_is_torn_and_never_mixes_versions_of_a_task(bench):
    paths = {name: bench.task(name) for name in ("finished", "half", "torn")}
    job = Path(bench.json("run", bench.tasks, "--trials", 2)["job"])
    (job / "trials/torn__1/result.json").write_bytes(b"\0" * 99)
    subprocess.run(["rm", "-r", job / "trials/half__2"], check=True)
    for name in ("finished", "half"):
        (paths[name] / "solution/solve.sh").write_text(script("true"))
    resumed = bench.json("resume", job)
    assert [trial["reward"] for trial in resumed["trials"]] == [1, 1, 0, 0, 1, 1]
    assert [(trial["id"], trial["reward"]) for trial in resumed["spoiled"]] == [("half__1", 1)]
    assert [note.split()[:3] for note in resumed["notes"]] == [[n, "has", "changed"] for n in ("finished", "half")]


@contextmanager
def small_disk(folder, megabytes):
    folder.mkdir()
    subprocess.run(["mkfs.ext4", "-q", "-m0", image := f"{folder}.img", f"{megabytes}M"], check=True)
    subprocess.run(["mount", "-o", "loop", image, folder], check=True)
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)
        os.unlink(image)


@needs_root
def test_a_full_disk_is_named_and_harms_no_score(bench):
    bench.task("honest", solve="sleep 1; head -c 4M /dev/zero >big && touch done")
    with small_disk(bench.folder / "disk", 1024) as disk:
        bench.env["BENCHVET_CACHE"] = str(disk / "cache")
        undisturbed = bench.json("run", bench.tasks, "--trials", 2)

        bench.task("fills", solve="cat /dev/zero >big; sleep 60")
        bench.task("prints", solve="yes; sleep 60")
        trials = bench.trials("-j", 2)
        assert_passes(trials.pop("honest"))
        assert {(trial["status"], trial["cause_kind"]) for trial in trials.values()} == {("errored", "disk")}

        words = ["run", bench.tasks, "-i", "honest", "--trials", 2, "-j", 1, "-o", disk, "--job-name", "job", "--json"]
        with subprocess.Popen([BENCHVET, *map(str, words)], env=bench.env, stdout=-1, stderr=-1, text=True) as run:
            wait_for((disk / "job/trials/honest__1").exists)
            # At once, or the trials might be over first; and again, since sandboxes give space back.
            subprocess.run(["fallocate", "-l", "1G", disk / "ballast"], capture_output=True)
            while run.poll() is None:
                subprocess.run(f"cat /dev/zero >>{disk}/ballast; sleep 0.1", shell=True, capture_output=True)
            printed, complaint = run.communicate()
        assert (run.returncode, "is full" in complaint) == (2, True), complaint
        assert 0 not in [trial["reward"] for trial in json.loads(printed)["trials"]]
        (disk / "ballast").unlink()
        assert endings(bench.json("resume", disk / "job")) == endings(undisturbed)


@needs_root
def test_a_task_that_forks_or_runs_without_end_harms_only_itself(bench, sandbox):
    limit = "[agent]\ntimeout_sec = 3"
    bench.task("forks", settings=limit, solve="while :; do sleep 99 & done")
    bench.task("spins", settings=limit, solve="while :; do :; done")
    bench.task("honest", solve="sleep 2; test $(cat /proc/self/oom_score_adj) = 500 && touch done")
    trials = bench.trials()
    assert_passes(trials.pop("honest"))
    assert {(trial["reward"], trial["cause_kind"]) for trial in trials.values()} == {(0, "time-limit")}


def test_the_cache_keeps_the_newest_images_within_its_limit_and_jobs_share_it(bench, sandbox):
    bench.env["BENCHVET_CACHE"] = str(bench.folder / "cache")
    for name in "abc":
        bench.task(name, dockerfile=f"RUN yes {name} | head -c 30M >/big", check=f"grep -qm1 {name} /big")
    bench.flags += ["--base", f"{base_image()}={base_tar()}"]

    def stored():
        return {Path(each["name"]).parent.name: each["bytes"] for each in bench.json("cache", "list")["images"]}

    with start(bench, "run", bench.tasks, *bench.flags, "-i", "a", "--job-name", "beside") as beside:
        assert_passes(bench.trial("-i", "a"))
    assert beside.returncode == 0
    assert_passes(*bench.json("results", "jobs/beside")["trials"])
    base = Path(base_tar()).parent.name
    for trial in bench.trials("-j", 1, "--cache-limit", f"{stored()[base] // 1000 + 70_000}KB").values():
        assert_passes(trial)
    assert stored().keys() == {base, "b", "c"}

    bench.task("b", solve="sleep 77", dockerfile="RUN yes b | head -c 30M >/big")
    with start(bench, "run", bench.tasks, *bench.flags, "-i", "b") as holder:
        marks = list(bench.folder.glob("cache/**/*.use"))
        newest = max(mark.stat().st_mtime for mark in marks)
        wait_for(lambda: max(mark.stat().st_mtime for mark in marks) > newest)
        assert bench.json("cache", "clean")["freed"] > 30e6
        assert stored().keys() == {base, "b"}
        holder.send_signal(signal.SIGINT)
    assert bench.json("cache", "clean", "--all")["images"] == []
    assert sum(path.stat().st_size for path in bench.folder.glob("cache/**/*") if path.is_file()) < 1e6


def test_a_registry_that_limits_the_rate_accuses_no_task(bench):
    with web_server(lambda url: (200, b"{}") if url == "/v2/" else (429, b"{}", {"Retry-After": "0"})) as (port, _):
        bench.task(dockerfile=f"FROM 127.0.0.1:{port}/busy")
        audit = bench.audit()
    assert (audit["verdict"], "the network failed" in audit["reason"]) == ("unchecked", True), audit["reason"]
