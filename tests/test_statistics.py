import json
import subprocess

import numpy as np
import pytest
from scipy.stats import binomtest
from support.stored import audited, stored_audit, stored_run, trial

from benchvet import api
from benchvet.results.cutoff import read_dates
from benchvet.results.rates import Rate, paired_difference, rate, unpaired_difference


@pytest.mark.parametrize(("passes", "tasks"), [(0, 5), (1, 1), (3, 20), (44, 89), (89, 89)])
def test_with_one_trial_a_task_the_interval_is_scipys_exact_one(passes, tasks):
    found = rate([1] * passes + [0] * (tasks - passes))
    assert (found.low, found.high) == pytest.approx(tuple(binomtest(passes, tasks).proportion_ci()))


def test_differences_agree_with_published_examples():
    # Fagerland, Lydersen and Laake (2014), airway hyper-responsiveness: the cells are 1, 1, 7 and 12.
    paired = paired_difference([1] + [-1] * 7 + [0] * 13)
    assert (paired.value, paired.low, paired.high) == pytest.approx((-0.286, -0.508, -0.013), abs=1e-3)

    # Newcombe (1998), 56/70 less 48/80, which he builds from Wilson's intervals.
    def wilson(passes, tasks):
        low, high = binomtest(passes, tasks).proportion_ci(method="wilson")
        return Rate(value=passes / tasks, low=low, high=high, tasks=tasks)

    gap = unpaired_difference(wilson(48, 80), wilson(56, 70))
    assert (gap.low, gap.high) == pytest.approx((0.0524, 0.3339), abs=1e-4)


@pytest.mark.parametrize(("tasks", "trials", "shape"), [(10, 1, (1, 1)), (20, 5, (0.1, 0.9)), (87, 3, (0.3, 0.3))])
def test_the_intervals_cover_as_claimed_although_a_tasks_trials_are_alike(tasks, trials, shape):
    random, mean, rounds = np.random.default_rng(0), shape[0] / sum(shape), 1000
    chances = random.beta(*shape, (rounds, tasks))
    first, second = (random.binomial(trials, p) / trials for p in (chances, chances + 0.2 * (1 - chances)))
    rates = [rate(shares.tolist()) for shares in first]
    gaps = [paired_difference(shares.tolist()) for shares in second - first]
    assert sum(found.low <= mean <= found.high for found in rates) / rounds >= 0.95
    assert sum(found.low <= 0.2 * (1 - mean) <= found.high for found in gaps) / rounds >= 0.94


def test_more_trials_of_the_same_tasks_narrow_nothing(tmp_path):
    once = [trial("a", 1, category="x"), trial("b", 0, category="y"), trial("c", 1, category="y"), trial("d", None)]
    few, many = (api.results(stored_run(tmp_path, once * n)).statistics["agent"] for n in (1, 10))
    assert few.pass_rate == many.pass_rate
    assert {name: (found.value, found.tasks) for name, found in many.by_category.items()} == {
        "x": (1, 1),
        "y": (0.5, 2),
    }


def test_versions_of_a_task_never_share_a_rate(tmp_path):
    results = api.results([stored_run(tmp_path, [trial("a", n, task_digest=f"sha256:{n}")]) for n in (0, 1)])
    assert (results.statistics["agent"].mean_reward, "newest version" in results.notes[0]) == (1, True)


def test_the_score_is_the_product_of_its_factors_and_fixes_come_by_what_they_recover(tmp_path):
    tasks = [audited("a"), audited("b"), audited("c", "oracle-fails"), audited("d", "flaky")]
    tasks += [audited(name, "accepts-wrong") for name in "ef"] + [audited("g", "accepts-wrong", "flaky")]
    score = api.resume(stored_audit(tmp_path, [*tasks, audited("h", verdict="unchecked")])).score
    factors = [score.solvable.value, score.fair.value, score.repeatable.value]
    assert factors == pytest.approx([6 / 7, 3 / 6, 2 / 3])
    assert (score.score.value, score.unchecked) == (pytest.approx(np.prod(factors)), 1)
    assert [(fix.code, fix.recovers) for fix in score.fixes] == [
        ("accepts-wrong", 2),
        ("flaky", 2),
        ("oracle-fails", 1),
    ]


def test_run_results_and_compare_leave_out_the_same_tasks(bench):
    bench.task("sound")
    bench.task("free", check="true")
    bench.task("unsolvable", check="false")
    bench.task("ungraded", test_sh="#!/bin/bash\nuvx pytest\necho 0 >/logs/verifier/reward.txt", solve=None)
    bench.task("unproven", solve=None)
    bench.task("rooted", solve="touch /etc/done", check="test -f /etc/done")
    checks = ("--select", "oracle-fails,nop-passes,needs-root", "--trials", 1, "--keep-list", "keep.txt")
    audit = bench.json("audit", bench.tasks, *checks, status=(1,))["job"]
    assert (bench.folder / "keep.txt").read_text() == "rooted\nsound\n"
    agent = ("-a", bench.agent("touch done"), "--agent-user", "worker")
    screened, whole = (bench.json("run", bench.tasks, *agent, *more) for more in (("--audit", audit), ()))
    assert [trial["task"] for trial in screened["trials"]] == ["rooted", "sound", "unproven"]
    later = bench.json("results", whole["job"], "--audit", audit)
    compared = bench.json("compare", whole["job"], screened["job"], "--audit", audit)
    assert screened["audit"]["left_out"] == later["audit"]["left_out"]
    assert set(later["audit"]["left_out"]) == {"free", "unsolvable", "ungraded"}
    assert [pair["task"] for pair in compared["pairs"]] == ["sound", "unproven"]
    (label,) = later["statistics"]
    rates = [later["statistics"][label]["pass_rate"]]
    rates += [later["audit"][name][label] for name in ("raw", "clear_only", "needs_root_only")]
    assert [(found["value"], found["tasks"]) for found in rates] == [(1, 2), (0.6, 5), (1, 1), (0, 1)]
    assert later["notes"] == []
    bench.write("sound", {"instruction.md": "Changed."})
    assert "another version of sound" in bench.json("run", bench.tasks, "-i", "sound", "--audit", audit)["notes"][0]


def test_compare_names_flipped_tasks_and_new_and_fixed_findings(bench):
    runs = [
        stored_run(bench.folder, [trial(*pair) for pair in zip("abcd", rewards, strict=True)])
        for rewards in ([1, 0, 0, 1], [0, 1, 1, None])
    ]
    audit = stored_audit(bench.folder, [audited("a"), audited("c", "flaky")])
    compared = bench.json("compare", *runs)
    assert (compared["gained"], compared["lost"], compared["unpaired"]) == (["b", "c"], ["a"], ["d"])
    assert bench.json("compare", *runs, "--audit", audit, "--exclude-on", "flaky")["gained"] == ["b"]
    changes = bench.json("compare", audit, stored_audit(bench.folder, [audited("a", "nop-passes"), audited("c")]))
    assert [(item["task"], item["finding"]["code"]) for item in changes["new"] + changes["fixed"]] == [
        ("a", "nop-passes"),
        ("c", "flaky"),
    ]
    assert "Tasks that flipped" in bench.call("compare", *runs).stdout


def test_dates_come_from_a_file_metadata_or_git(bench):
    path = bench.task("committed")
    git = ["git", "-C", bench.tasks, "-c", "user.name=a", "-c", "user.email=a@example.com"]
    for words in (["init"], ["add", "."], ["commit", "-m", "Add", "--date", "2024-01-01T12:00"]):
        subprocess.run([*git, *words], check=True, capture_output=True)
    trials = [
        trial("committed", 1, task_path=str(path)),
        trial("tagged", 0, published="2025-07-01"),
        trial("listed", 0),
    ]
    (bench.folder / "dates.csv").write_text("task,date\nlisted,2026-01-01\n")
    job = stored_run(bench.folder, [*trials, trial("unknown", 1)])
    cutoff = bench.json("results", job, "--cutoff", "2025-06-30", "--dates", "dates.csv")["cutoff"]
    gap = cutoff["gaps"]["agent"]
    assert (gap["before"]["tasks"], gap["after"]["tasks"], gap["difference"]["value"]) == (1, 2, -1)
    assert cutoff["undated"] == ["unknown"]
    assert "only a hint" in bench.call("results", job, "--cutoff", "2025-06-30").stdout


def test_a_file_of_dates_reads_the_same_however_it_was_saved(tmp_path):
    def read(text):
        (tmp_path / "dates.csv").write_bytes(text.encode())
        return read_dates(tmp_path / "dates.csv")

    saved = [
        "\ufeffTask;Date\r\na;2025-01-02\r\n;\r\n",
        'published\tname\n2025/1/2 00:00\t"a"',
        " a , 2025-01-02T10:00Z\n\nb,",
    ]
    assert all(read(text) == read("a,2025-01-02\n") != {} for text in saved)
    with pytest.raises(api.UsageError, match=r"line 1.*ambiguous"):
        read("a,01/02/2025")


def test_other_runners_jobs_get_our_causes(tmp_path):
    harbor = {
        "agent_info": {"name": "agent", "model_info": {"name": "m"}},
        "config": {"task": {}},
        "verifier": {"a": 1},
    }
    benchflow = {"agent": "agent", "model": "m", "skill_mode": "with-skill"}
    cases = {
        "passed": (1, "", None),
        "failed": (0, "FAILED t.py::test_sum", None),
        "never-ran": (0, "/tests/test.sh: line 3: uvx: command not found", None),
        "slow": (1, "", ("AgentTimeoutError", "timeout")),
        "limited": (0, "", ("ApiRateLimitError", "provider_rate_limit")),
    }
    for name, (reward, log, error) in cases.items():
        theirs = {
            "harbor": harbor | {"trial_name": name, "verifier_result": {"rewards": {"reward": reward}}},
            "benchflow": benchflow | {"rollout_name": name, "rewards": {"reward": reward}},
        }
        if error:
            theirs["harbor"]["exception_info"] = {"exception_type": error[0]}
            theirs["benchflow"] |= {"error": "it failed", "error_category": error[1]}
        for runner, result in theirs.items():
            (folder := tmp_path / runner / f"{name}__x/verifier").mkdir(parents=True)
            (folder / "test-stdout.txt").write_text(log)
            (folder.parent / "result.json").write_text(json.dumps(result | {"task_name": name}))
    for runner in ("harbor", "benchflow"):
        trials = api.results(tmp_path / runner).trials
        assert {t.task: (t.status, t.reward, t.cause_kind, t.agent_timed_out) for t in trials} == {
            "passed": ("scored", 1, None, False),
            "failed": ("scored", 0, "tests-failed", False),
            "never-ran": ("unscored", None, "missing-tool", False),
            "slow": ("scored", 1, None, True),
            "limited": ("errored", None, "rate-limit", False),
        }
