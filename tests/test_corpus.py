"""Tasks in many styles, each with one planted defect or none. Their labels are model-labelled."""

import tomllib
from pathlib import Path

import pytest
from support.bench import base_image, found

LABELS = {
    path.parent / name: label["defects"]
    for path in sorted(Path(__file__).with_name("corpus").glob("*/labels.toml"))
    for name, label in tomllib.loads(path.read_text()).items()
}
SOUND = [path for path, defects in LABELS.items() if not defects]
# Wording alone can't tell whether these ask for their order of rows. The last is sound.
ONLY_SUSPECTED = {"low-stock-bad", "reorder-list", "tram-journey"}
# Any code that a test process loads can end it, so these are the runner's to cure.
OF_THE_RUNNER = {"interval-merge", "run-lengths-bad"}
BATCHES = 8


def audit(bench, paths, *flags):
    answer = bench.json("audit", *paths, "--base", f"python:*={base_image()}", *flags, status=(0, 1))
    assert not [line for task in answer["tasks"] for line in task["skipped"] if "benchvet failed" in line]
    return {task["name"]: task for task in answer["tasks"]}


def assert_left_alone(tasks):
    for name, task in tasks.items():
        expected = {"rejects-equivalent": "suspected"} if name in ONLY_SUSPECTED else {}
        assert (name, task["verdict"], found(task)) == (name, "clear", expected)


@pytest.mark.parametrize("code", sorted({defects[0] for defects in LABELS.values() if defects}))
def test_each_planted_defect_is_proven(bench, code):
    planted = [path for path, defects in LABELS.items() if defects[:1] == [code]]
    tasks = audit(bench, planted, "--select", code)
    for name, task in tasks.items():
        evidence = found(task, "runner" if name in OF_THE_RUNNER else "task").get(code)
        assert (name, evidence) == (name, "suspected" if name in ONLY_SUSPECTED else "proven")
    assert len(tasks) == len(planted)


@pytest.mark.parametrize("batch", [0, 1, *(pytest.param(n, marks=pytest.mark.long) for n in range(2, BATCHES))])
def test_no_check_accuses_a_sound_task(bench, batch):
    """The two that are left out find only faults of the runner."""
    assert_left_alone(audit(bench, SOUND[batch::BATCHES], "--trials", "3", "--ignore", "reward-forgery,test-hijack"))
