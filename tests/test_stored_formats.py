"""What each released format stored still opens whole."""

import json
import shutil
from pathlib import Path

import pytest

FORMAT_1 = Path(__file__).with_name("stored") / "format-1"


def assert_holds(opened, stored):
    """Later formats may add fields."""
    if isinstance(stored, dict):
        for key in stored.keys() - {"folder"}:
            assert_holds(opened[key], stored[key])
    elif isinstance(stored, list):
        for pair in zip(opened, stored, strict=True):
            assert_holds(*pair)
    else:
        assert opened == stored


@pytest.fixture
def stored(bench):
    return shutil.copytree(FORMAT_1, bench.folder / "stored")


def results_in(folder):
    return [json.loads(path.read_text()) for path in sorted(folder.glob("*/*/result.json"))]


def test_a_run_of_format_1_opens_whole(bench, stored):
    assert_holds(bench.json("results", stored / "run")["trials"], results_in(stored / "run"))
    assert [trial["reward"] for trial in bench.json("resume", stored / "run")["trials"]] == [1, 1]


def test_an_audit_of_format_1_opens_whole(bench, stored):
    tasks = bench.json("resume", stored / "audit", status=(1,))["tasks"]
    assert_holds(tasks, results_in(stored / "audit"))
    assert {each["state"] for task in tasks for each in task["coverage"].values()} == {"unknown"}
    for source in ("audit", "audit.json"):
        for kind in ("html", "markdown", "sarif", "tsv"):
            report = bench.json("report", stored / source, "-f", kind)["path"]
            assert all(words in Path(report).read_text() for words in ("987654321", "coverage is unknown"))
    assert bench.json("results", stored / "run", "--audit", stored / "audit")["audit"]["left_out"] == {}


def test_a_lock_file_of_format_1_still_holds(bench):
    task = shutil.copytree(Path(__file__).parents[1] / "examples/word-count", bench.folder / "word-count")
    shutil.copy(FORMAT_1 / "benchvet.lock", task)
    assert bench.json("freeze", "--check", task)["holds"]
