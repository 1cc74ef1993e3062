"""Configuration layers, and which tasks a checkout means."""

import json
from pathlib import Path

import pytest
from support.bench import assert_passes

from benchvet import api

LAYERS = Path(__file__).parents[1] / "examples/configs"


def test_later_layers_win_and_flags_win_over_all(bench):
    bench.task()
    (bench.folder / "own.yaml").write_bytes(
        "\ufeffmodel: 4.1\r\nmax-steps: 7\r\ninclude: task\r\nagent_env: {A: 1}".encode()
    )
    files = [*(LAYERS / f"{name}.yaml" for name in ("base", "skillsbench", "no-skill")), "own.yaml"]
    flags = [word for file in files for word in ("--config", file)]
    merged = bench.json("run", bench.tasks, *flags, "--max-steps", 9, "--dry-run")["options"]
    expected = {"agent": "opencode", "model": "4.1", "skills": "without", "max_steps": 9, "agent_env": ["A=1"]}
    expected |= {"timeouts": "exclude", "resource_limits": "ignore", "compose": "main-only", "trials": 3}
    assert {name: merged[name] for name in expected} == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max_step: 3", "did you mean max_steps"),
        ("trials: 1\ntrials: 2", "comes again on line 2"),
        ("- a", "must be a map"),
        ("trials: [", "not valid YAML"),
        ("trials: many", "trials: Input should be a valid integer"),
        ("a: " + "[" * 5000, "nested too deeply"),
    ],
    ids=range(6),
)
def test_a_bad_layer_names_its_fault(tmp_path, text, message):
    (tmp_path / "layer.yaml").write_text(text)
    with pytest.raises(api.UsageError, match=message):
        api.RunOptions.layered([tmp_path / "layer.yaml"])


def test_a_checkout_means_its_task_list_or_else_its_main_folder(bench):
    for name, category in {"tasks/a": "x", "tasks/b": "Y", "tasks/c": "z", "tasks-extra/d": "x"}.items():
        bench.task(name, settings=f'[metadata]\ncategory = "{category}"')

    def chosen(**options):
        return [task.name for task in api.preview(bench.tasks, api.RunOptions(**options)).tasks]

    assert (chosen(), api.preview(bench.tasks).left_out) == (["a", "b", "c"], ["d"])
    assert chosen(categories=["x", "y"]) == ["a", "b"]
    for name, ids in {"smoke": "b", "full": ["c", "gone", "a"]}.items():
        listed = json.dumps({"tasks": [{"task_id": task} for task in ids]})
        bench.write("integrations/agentbeats/task_sets", {f"{name}.json": listed})
    assert (chosen(), chosen(task_set="smoke")) == (["c", "gone", "a"], ["b"])
    assert "lacks: gone" in api.preview(bench.tasks).notes[1]
    bench.write("integrations/agentbeats/task_sets", {"full.json": '{"ids": ["a"]}'})
    with pytest.raises(api.UsageError, match="differs from the form"):
        chosen()


def test_published_runs_ignore_limits_and_compose_and_say_so(bench):
    compose = {"environment/docker-compose.yaml": "services: {main: {}, db: {image: absent}}"}
    bench.task(
        solve="python3 -c 'bytearray(b\"x\") * (200 << 20)' && touch done", environment="memory_mb = 64", files=compose
    )
    results = bench.json("run", bench.tasks, "--resource-limits", "ignore", "--compose", "main-only")
    assert_passes(results["trials"][0])
    assert "resource-limits ignore, compose main-only, timeouts count" in bench.call("results", results["job"]).stdout
