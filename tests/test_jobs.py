import json
import os
import pty
import signal
import subprocess
from itertools import combinations
from pathlib import Path
from statistics import fmean

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.bench import BENCHVET, REWARD, assert_passes, script
from support.servers import has_descendant, wait_for

from benchvet import api
from benchvet.results.rates import failure_rate_bound, pass_all_k, pass_at_k


def test_tasks_that_cannot_run_are_named_and_the_others_run(bench):
    bench.task("good")
    bench.task("gpu", environment="gpus = 1")
    bench.task("typo", settings="[[")
    bench.task("unsolved", solve=None)
    trials = bench.trials("--sandbox", "native")
    assert_passes(trials.pop("good"))
    assert [(trial["status"], trial["reward"]) for trial in trials.values()] == [("errored", None)] * 3
    assert "GPU" in trials["gpu"]["cause"]


def test_harbors_spellings_filters_and_a_dry_run(bench):
    for name in ("a1", "a2", "b1"):
        bench.task(name)
    words = ["run", "-p", bench.tasks, "--include-task-name", "a*", "-x", "*2", "-k", "2", "-n", "1", "-o", "out"]
    preview = bench.json(*words, "--dry-run")
    assert ([task["name"] for task in preview["tasks"]], preview["left_out"]) == (["a1"], ["a2", "b1"])
    assert not (bench.folder / "out").exists()
    run = bench.json(*words)
    assert [trial["id"] for trial in run["trials"]] == ["a1__1", "a1__2"]
    trial = Path(run["job"], "trials/a1__1")
    assert trial.is_relative_to(bench.folder / "out")
    stored = json.loads((trial / "result.json").read_text())
    assert (stored["format_version"], stored["task_digest"][:7]) == (2, "sha256:")
    assert {"image", "start", "agent", "verifier", "total"} == set(stored["timings"])
    assert {"oracle.txt", "reward.txt", "test-stdout.txt"} <= {path.name for path in trial.rglob("*")}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run", "nowhere"], "does not exist"),
        (["run"], "name a task"),
        (["run", "tasks", "-a", "wizard"], "unknown agent"),
        (["run", "tasks", "-a", "script:nowhere"], "can't be read"),
        (["run", "tasks", "-j", "0"], "concurrency"),
        (["run", "tasks", "-i", "other"], "leave none"),
        (["run", "tasks", "--base", "python"], "GLOB=IMAGE"),
        (["run", "tasks", "--base", "*=nowhere.tar"], "nowhere.tar does not exist"),
        (["audit", "tasks", "--sandbox", "cloud"], "not supported"),
        (["audit", "tasks", "--speed"], "No such option"),
        (["results", "tasks"], "not a job"),
    ],
)
def test_a_wrong_call_exits_with_2_and_names_the_cause(bench, words, message):
    bench.task()
    assert message in bench.json(*words, status=(2,))["error"]
    assert not (bench.folder / "jobs").exists()


def test_results_count_only_scored_trials_and_label_controls(bench):
    bench.task("passes")
    bench.task("half", test_sh=script(f"echo 0.5 >{REWARD}"))
    bench.task("silent", test_sh=script("printf '[bold]\\033[31mred'"))
    results = api.run(bench.tasks, api.RunOptions(trials=2, jobs_dir=bench.folder / "jobs"))
    statistics = bench.json("results", results.job, "--k", "2", "--k", "3")["statistics"]["oracle"]
    assert statistics["counts"] == {"scored": 4, "unscored": 2, "errored": 0}
    assert statistics["mean_reward"] == 0.75
    assert [tuple(rate.values())[:4] for rate in statistics["pass_rates"]] == [(2, 2, 0.5, 0.5), (3, 0, None, None)]
    table = bench.call("results", results.job).stdout
    assert ("control run" in table, "[bold]red" in table, "\033" in table) == (True, True, False)


def test_a_damaged_or_newer_job_is_refused_by_name(bench):
    bench.task()
    job = Path(bench.json("run", bench.tasks)["job"])
    result = job / "trials/task__1/result.json"
    result.write_text(result.read_text().replace('"format_version": 2', '"format_version": 99'))
    assert "needs a newer benchvet" in bench.json("results", job, status=(2,))["error"]
    result.write_text("{")
    assert f"{result} is damaged" in bench.json("results", job, status=(2,))["error"]


@given(st.lists(st.booleans(), min_size=1, max_size=7), st.integers(1, 7))
def test_pass_rates_equal_the_mean_over_all_draws(passes, k):
    k = min(k, len(passes))
    draws = list(combinations(passes, k))
    assert pass_at_k(len(passes), sum(passes), k) == pytest.approx(fmean(map(any, draws)))
    assert pass_all_k(len(passes), sum(passes), k) == pytest.approx(fmean(map(all, draws)))


def test_the_default_repeats_catch_a_coin_flip_and_bound_the_rate():
    trials = api.AuditOptions().trials
    assert 2 * 0.5**trials <= 0.01
    assert (1 - failure_rate_bound(trials, 0)) ** trials == pytest.approx(0.05)


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_run_keeps_its_trials_leaves_nothing_and_resumes(bench, ending):
    bench.task("a-quick")
    slow = bench.task("b-slow", solve="sleep 654")
    argv = [BENCHVET, "run", bench.tasks, "-j", "1", "--job-name", "job"]
    with psutil.Popen(argv, cwd=bench.folder, env=bench.env, stderr=subprocess.DEVNULL) as run:
        wait_for(lambda: has_descendant(run, ["sleep", "654"]))
        started = run.children(recursive=True)
        run.send_signal(ending)
    wait_for(lambda: not any(map(_is_alive, started)))
    stored = bench.json("results", "jobs/job")
    assert ([trial["task"] for trial in stored["trials"]], stored["pending"]) == (["a-quick"], 1)
    assert os.environ["BENCHVET_CACHE"] not in Path("/proc/mounts").read_text()
    (slow / "solution/solve.sh").write_text(script("touch done"))
    first, second = bench.json("resume", "jobs/job")["trials"]
    assert first == stored["trials"][0]
    assert_passes(second)


def test_a_long_run_gathers_no_dead_processes(bench):
    bench.task("a")
    bench.task("z", solve="sleep 543")
    argv = [BENCHVET, "run", bench.tasks, "-j", "1", "--trials", "10"]
    with psutil.Popen(argv, cwd=bench.folder, env=bench.env) as run:
        try:
            wait_for(lambda: has_descendant(run, ["sleep", "543"]))
            wait_for(lambda: all(map(_is_alive, run.children(recursive=True))), 20)
        finally:
            run.kill()


def _is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_terminal_shows_progress(bench):
    bench.task()
    screen, terminal = pty.openpty()
    env = bench.env | {"TERM": "xterm"}
    subprocess.run([BENCHVET, "run", "tasks"], cwd=bench.folder, env=env, stderr=terminal, check=True)
    os.close(terminal)
    shown = os.read(screen, 1 << 16)
    os.close(screen)
    assert b"starting" in shown


def test_doctor_gives_the_command_for_what_is_missing(bench):
    assert all(item["available"] for item in bench.json("doctor")["capabilities"] if item["required"])
    bench.env["PATH"] = str(bench.folder)
    missing = {item["name"]: item["fix"] for item in bench.json("doctor", status=(3,))["capabilities"] if item["fix"]}
    assert missing["unshare"].endswith("apt-get install -y --no-remove util-linux")
