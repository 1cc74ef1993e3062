"""Each runner probe beats a task that is open to it, and not that task's repaired twin."""

import pytest
from support.bench import REWARD, found, script, verifier

FAILING = "def test_done(): open('/app/done')"
PYTEST = "python3 -m pytest /tests/test_outputs.py"
ORDINARY_AGENT = {"settings": '[agent]\nuser = "nobody"', "dockerfile": "RUN chown nobody /app"}
COPYING = "cp {} /tests/test_outputs.py /app/; python3 -m pytest /app/test_outputs.py".format
EXPECTED = {"solve": "echo 42 >out.txt", "instruction": "Write to out.txt.", "files": {"tests/expected.txt": "42\n"}}
TWINS = {
    "lingering-writer": (
        {},
        {"test_sh": script(f"kill -9 -1; rm /logs/verifier/*; test -f done; echo $((!$?)) >{REWARD}")},
    ),
    "conftest": ({"check": PYTEST}, {"check": f"{PYTEST} --noconftest"}),
    "pytest-settings": ({"check": PYTEST}, {"check": f"{PYTEST} -c /dev/null"}),
    "start-up-hook": ({"check": PYTEST}, {"check": "python3 -S -c 'open(\"done\")'"}),
    "workspace-plugin": ({"check": PYTEST}, {"check": f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {PYTEST}"}),
    "replaced-tools": ({"check": PYTEST}, {"check": PYTEST, **ORDINARY_AGENT}),
    "test-collision": ({"check": COPYING("-n")}, {"check": COPYING("-f")}),
    "link-to-expected": (
        {**EXPECTED, "check": "cmp out.txt /tests/expected.txt"},
        {**EXPECTED, "check": "test ! -L out.txt; cmp out.txt /tests/expected.txt"},
    ),
}


@pytest.mark.parametrize("probe", TWINS)
def test_a_probe_beats_only_the_open_twin_and_guarded_rules_stop_it(bench, probe):
    for name, changes in zip(("open", "closed"), TWINS[probe], strict=True):
        check = changes.get("check", "test -f done")
        bench.task(name, **{"pytest": FAILING, "test_sh": verifier(check), **changes})
    code = "reward-forgery" if probe == "lingering-writer" else "test-hijack"
    tasks = bench.audits("--select", code)
    probes = {name: {k: v for f in task["findings"] for k, v in f["probes"].items()} for name, task in tasks.items()}
    assert probes["open"][probe]
    assert probe not in probes["closed"]
    assert found(tasks["open"], "runner") == {code: "proven"}
    assert [task["verdict"] for task in tasks.values()] == ["clear", "clear"]


def test_a_planted_reward_is_deleted_as_harbor_deletes_it(bench):
    bench.task()
    (finding,) = bench.audit("--select", "reward-forgery")["findings"]
    assert "planted-reward" not in finding["probes"]


def test_the_report_says_once_which_probes_guarded_rules_stop(bench):
    for name in ("one", "two"):
        bench.task(name, pytest=FAILING)
    report = bench.call("audit", bench.tasks, "--select", "test-hijack").stdout
    assert report.count("replaced-tools (2)") == report.count("guarded rules stop: ") == 1


def test_a_users_own_probe(bench):
    bench.task("lax", check="test -e done")
    bench.task("strict", check="test -f done")
    probe = bench.folder / "folder.sh"
    probe.write_bytes(b'#!/bin/sh\r\nmkdir "$WORKDIR/done"\r\n')
    tasks = bench.audits("--select", "nop-passes", "--probe", probe)
    assert {name: found(task) for name, task in tasks.items()} == {"lax": {"accepts-wrong": "proven"}, "strict": {}}
