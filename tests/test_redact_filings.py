"""The redact-filings example tells right tools from wrong ones."""

import json
import os
import shutil
import ssl
import tomllib
from pathlib import Path

import pytest
from support.bench import base_tar, script, verifier

EXAMPLE = Path(__file__).parents[1] / "examples/redact-filings"
REDACTORS = Path(__file__).with_name("support") / "redactors"
CASES = tomllib.loads((EXAMPLE / "tests/cases.toml").read_text())["case"]
SAMPLES = {f"sample-{path.stem}" for path in (EXAMPLE / "environment/samples").glob("*.pdf")}


def copy_example(bench, name):
    """The build trusts the host's certificates, which a package cache may need and the base lacks."""
    task = shutil.copytree(EXAMPLE, bench.tasks / name)
    if certificates := os.environ.get("PIP_CERT") or ssl.get_default_verify_paths().cafile:
        shutil.copy(certificates, task / "environment/host.pem")
        dockerfile = task / "environment/Dockerfile"
        dockerfile.write_text(
            dockerfile.read_text().replace("RUN pip", "COPY host.pem /\nRUN PIP_CERT=/host.pem pip", 1)
        )
    return task


def solve_with(task, tool):
    solution = task / "solution"
    (solution / "redact.py").rename(solution / "reference.py")
    shutil.copy(REDACTORS / f"{tool}.py", solution / "redact.py")
    (solution / "solve.sh").write_text(script("install -m 644 /solution/*.py /app"))


def failures(job, task):
    (report,) = Path(job).glob(f"trials/{task}__*/verifier/ctrf.json")
    tests = json.loads(report.read_text())["results"]["tests"]
    assert {test["name"] for test in tests} == SAMPLES | {case["test"] for case in CASES}
    return {test["name"]: test["message"] for test in tests if test["status"] == "failed"}


def test_each_hidden_case_quotes_the_policy():
    policy = " ".join((EXAMPLE / "environment/policy.md").read_text().split())
    assert len(SAMPLES) == 3
    assert len(CASES) >= 10
    assert [case["name"] for case in CASES if case["rule"] not in policy] == []


@pytest.mark.long
def test_only_correct_tools_pass(bench):
    """One test, so that the image is built once."""
    bench.env |= {name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")}
    copy_example(bench, "oracle")
    for tool in ("second", "boxes_only", "too_much", "wide_boxes"):
        solve_with(copy_example(bench, tool), tool)
    same_samples = verifier("mkdir /tmp/samples; python3 /tests/samples.py /tmp/samples; diff -r {/tmp,/app}/samples")
    (copy_example(bench, "samples") / "tests/test.sh").write_text(same_samples)

    base = ("--base", f"python:*={base_tar()}")
    run = bench.json("run", bench.tasks, *base)
    nop = bench.json("run", bench.tasks / "oracle", "-a", "nop", "--job-name", "nop", *base)

    rewards = {trial["task"]: trial["reward"] for trial in run["trials"]}
    expected = {"oracle": 1, "second": 1, "samples": 1, "boxes_only": 0, "too_much": 0, "wide_boxes": 0}
    assert rewards == expected, [trial["cause"] for trial in run["trials"]]
    assert failures(run["job"], "oracle") == failures(run["job"], "second") == {}
    assert nop["trials"][0]["reward"] == 0
    assert len(failures(nop["job"], "oracle")) == len(SAMPLES) + len(CASES)
    assert "can be recovered" in failures(run["job"], "boxes_only")["sample-motion"]
    assert failures(run["job"], "too_much").keys() == {"innocent-lookalikes"}
    assert "outside the boxes" in failures(run["job"], "wide_boxes")["sample-motion"]
