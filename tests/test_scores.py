"""Small tasks whose right reward under default settings is known."""

import json
import shutil
from pathlib import Path

import pytest
from support.bench import base_image

CASES = Path(__file__).with_name("corpus") / "scores"
EXPECTED = json.loads((CASES / "expected.json").read_text())
TOKEN, JUDGE_KEY = "tok-Zq83hVb02LmXw71Kd", "jk_4Rr9'x\"T0pLs55aQe"


def run(bench, command, names, *flags):
    bases = [word for glob in ("python:*", "debian:*") for word in ("--base", f"{glob}={base_image()}")]
    tasks = [CASES / "tasks" / name for name in names]
    return bench.json(command, *tasks, *bases, *bench.flags, *flags, status=(0, 1))


@pytest.mark.parametrize("agent", dict.fromkeys(case["agent"] for case in EXPECTED))
def test_each_case_gets_its_reward(bench, sandbox, agent):
    rewards = {case["task"]: case["reward"] for case in EXPECTED if case["agent"] == agent}
    chosen = f"script:{CASES / 'agents' / agent}" if agent.endswith(".sh") else agent
    trials = run(bench, "run", rewards, "-a", chosen)["trials"]
    assert {trial["task"]: trial["reward"] for trial in trials} == rewards, [trial["cause"] for trial in trials]
    for trial in trials:
        assert trial["cause"] or trial["passed"]
        assert (trial["cause_kind"] == "ambiguous-reward") == (trial["reward"] is None)


def assert_no_secret_is_kept(bench, answer):
    kinds = ["html", "markdown", "tsv", *(["sarif"] if "tasks" in answer else [])]
    reports = [Path(bench.json("report", answer["job"], "-f", kind)["path"]).read_bytes() for kind in kinds]
    cached = [path.read_bytes() for path in Path(bench.env["BENCHVET_CACHE"]).glob("audits/*")]
    names = "".join(map(str, bench.folder.rglob("*"))).encode()
    everything = b"".join([json.dumps(answer).encode(), bench.stored(), names, *reports, *cached])
    for secret in (TOKEN, JUDGE_KEY):
        assert not [at for at in range(len(secret) - 7) if secret[at : at + 8].encode() in everything]


def test_an_audit_keeps_no_secret_and_its_script_still_shows_the_finding(bench, sandbox):
    bench.env["MY_TOKEN"] = TOKEN
    flags = ("--pass-env", "MY_TOKEN")
    audit = run(bench, "audit", ["token-in-answer"], *flags, "--select", "accepts-wrong", "--trials", 2)
    assert_no_secret_is_kept(bench, audit)
    (finding,) = audit["tasks"][0]["findings"]
    (trial,) = run(bench, "run", ["token-in-answer"], *flags, "-a", f"script:{finding['script']}")["trials"]
    assert trial["passed"]


def test_a_run_keeps_no_secret_in_causes_or_file_names(bench, sandbox):
    bench.env |= {"MY_TOKEN": TOKEN, "JUDGE_KEY": JUDGE_KEY}
    flags = ("--pass-env", "MY_TOKEN", "--verifier-env", "JUDGE_KEY")
    results = run(bench, "run", ["key-in-reward", "token-in-name"], *flags)
    assert [trial["reward"] for trial in results["trials"]] == [None, 1]
    assert "Incorrect API key provided: [redacted]" in results["trials"][0]["cause"]
    for kept in bench.folder.rglob("end-state.tar.gz"):
        shutil.unpack_archive(kept, bench.folder / "jobs/unpacked")
    assert_no_secret_is_kept(bench, results)


def test_regrading_puts_a_cut_value_back_or_says_that_it_cannot(bench, sandbox):
    bench.env["CI"] = "true"
    first = run(bench, "run", ["writes-true"], "--verifier-env", "CI")
    assert [bench.json("regrade", first["job"])["trials"][0]["reward"], first["trials"][0]["reward"]] == [1, 1]
    bench.env["CI"] = "false"
    (trial,) = bench.json("regrade", first["job"])["trials"]
    assert (trial["status"], trial["cause_kind"], "CI" in trial["cause"]) == ("unscored", "not-kept", True)
