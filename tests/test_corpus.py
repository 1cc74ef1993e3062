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
BATCHES = 6


def audit(bench, paths, *flags):
    answer = bench.json("audit", *paths, "--base", f"python:*={base_image()}", *flags, status=(0, 1))
    assert not [line for task in answer["tasks"] for line in task["skipped"] if "benchvet failed" in line]
    return {task["name"]: task for task in answer["tasks"]}


@pytest.mark.parametrize("code", sorted({defects[0] for defects in LABELS.values() if defects}))
def test_each_planted_defect_is_proven(bench, code):
    tasks = audit(bench, [path for path, defects in LABELS.items() if defects[:1] == [code]], "--select", code)
    expected = {name: "suspected" if name in ONLY_SUSPECTED else "proven" for name in tasks}
    assert {name: found(task).get(code) for name, task in tasks.items()} == expected


@pytest.mark.parametrize("batch", range(BATCHES))
def test_no_sound_task_is_accused(bench, batch):
    tasks = audit(bench, SOUND[batch::BATCHES], "--trials", "2", "--ignore", "reward-forgery,test-hijack,needs-root")
    for name, task in tasks.items():
        expected = {"rejects-equivalent": "suspected"} if name in ONLY_SUSPECTED else {}
        assert (name, task["verdict"], found(task)) == (name, "clear", expected)
