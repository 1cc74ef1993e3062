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
TWINS = {path: LABELS.get(path.with_name(path.name.replace("-sound", "-bad"))) for path in SOUND}
ALONE = [path for path in SOUND if not TWINS[path]]
# Wording alone can't tell whether these ask for their order of rows. The last is sound.
ONLY_SUSPECTED = {"low-stock-bad", "reorder-list", "tram-journey"}
BATCHES = 4


def audit(bench, paths, *flags):
    answer = bench.json("audit", *paths, "--base", f"python:*={base_image()}", *flags, status=(0, 1))
    assert not [line for task in answer["tasks"] for line in task["skipped"] if "benchvet failed" in line]
    return {task["name"]: task for task in answer["tasks"]}


def assert_left_alone(tasks):
    for name, task in tasks.items():
        expected = {"rejects-equivalent": "suspected"} if name in ONLY_SUSPECTED else {}
        assert (name, task["verdict"], found(task)) == (name, "clear", expected)


@pytest.mark.parametrize("code", sorted({defects[0] for defects in LABELS.values() if defects}))
def test_each_planted_defect_is_proven_and_its_sound_twin_is_left_alone(bench, code):
    planted = [path for path, defects in LABELS.items() if defects[:1] == [code]]
    twins = [path for path, defects in TWINS.items() if defects and defects[0] == code]
    tasks = audit(bench, planted + twins, "--select", code)
    expected = {path.name: "suspected" if path.name in ONLY_SUSPECTED else "proven" for path in planted}
    assert {name: found(tasks.pop(name)).get(code) for name in expected} == expected
    assert_left_alone(tasks)


@pytest.mark.parametrize("batch", range(BATCHES))
def test_no_sound_task_is_accused(bench, batch):
    """benchmarks/detection.py puts every check to every task."""
    slow = "reward-forgery,test-hijack,needs-root,host-dependent"
    assert_left_alone(audit(bench, ALONE[batch::BATCHES], "--trials", "2", "--ignore", slow))
