import json
import subprocess
from pathlib import Path

import pytest

from benchvet.tasks.files import digest


@pytest.fixture
def git(bench):
    def call(*words):
        argv = ["git", "-c", "user.name=T", "-c", "user.email=t@example.com", *words]
        return subprocess.check_output(argv, cwd=bench.tasks, text=True).strip()

    bench.task("one")
    call("init", "--quiet", "--initial-branch=main")
    for name in ("one", "two"):
        bench.task(name)
        call("add", ".")
        call("commit", "--quiet", "-m", name)
        call("tag", "-a", f"with-{name}", "-m", name)
    return call


def listed(bench, *flags):
    return {task["name"]: Path(task["path"]) for task in bench.json("run", "--dry-run", *flags)["tasks"]}


def test_a_reference_is_pinned_and_a_changed_checkout_is_refused_and_left_alone(bench, git):
    first = git("rev-parse", "with-one^{}")
    assert list(listed(bench, "-d", f"{bench.tasks}@main")) == ["one", "two"]
    tasks = listed(bench, "-d", f"{bench.tasks}@{first}")
    assert listed(bench, "-d", f"{bench.tasks}@with-one") == tasks
    results = bench.json("run", "-d", f"{bench.tasks}@with-one")
    assert ([trial["reward"] for trial in results["trials"]], first in results["notes"][0]) == ([1], True)
    (tasks["one"] / "instruction.md").write_text("Mine.")
    assert "instruction.md differs" in bench.json("run", "-d", f"{bench.tasks}@with-one", status=(2,))["error"]
    assert (tasks["one"] / "instruction.md").read_text() == "Mine."
    assert "no branch or tag 'nope'" in bench.json("run", "-d", f"{bench.tasks}@nope", status=(2,))["error"]


def test_a_registry_names_tasks_and_their_digests_are_verified(bench, git):
    def entry(version, **task):
        source = {"git_url": f"file://{bench.tasks}", "git_commit_id": git("rev-parse", "HEAD")}
        return {"name": "set", "version": version, "tasks": [{"name": "two", "path": "two", **source, **task}]}

    entries = [entry("1.9", digest="sha256:00"), entry("1.10", digest=digest(bench.tasks / "two"))]
    (bench.folder / "registry.json").write_text(json.dumps([*entries, entry("0.1", path="../..")]))
    flags = ("--registry", "registry.json", "-d")
    assert list(listed(bench, *flags, "set")) == ["two"]
    for name, words in (("set@1.9", "digest"), ("set@0.1", "leads out"), ("set@7", "set@1.10")):
        assert words in bench.json("run", *flags, name, status=(2,))["error"]
