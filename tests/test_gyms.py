"""Against the example gym's real server."""

import json
import runpy
import shutil
import subprocess
from pathlib import Path

import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.model_server import Refuse, Say, Use, in_turns, model_server
from support.servers import web_server

from benchvet import api
from benchvet.findings.codes import GYM_CODES
from benchvet.gyms.format.sql import analyse

EXAMPLE = Path(__file__).parents[1] / "examples/gym"
ROWS = {row["task_id"]: row for row in map(json.loads, (EXAMPLE / "tasks.jsonl").read_text().splitlines())}
HIRE = Use("create_hire", {"bike_id": 2, "rider_id": 1, "day": "2026-03-03"})
ONLY_SUSPECTED = {"brittle-verifier", "overspecified-policy", "undefined-clock"}


class Gym:
    def __init__(self, folder, program):
        self.folder, self.program, self.server = folder, program, program["serve"](0)
        self.options = {"servers": [f"*=http://127.0.0.1:{self.server.server_port}"], "jobs_dir": folder / "jobs"}
        shutil.copy(EXAMPLE / "seed.sql", folder)

    def write(self, **rows):
        (self.folder / "tasks").mkdir(exist_ok=True)
        for name, row in rows.items():
            (self.folder / f"tasks/{name}.json").write_text(json.dumps(row, indent=1))
        return self.folder / "tasks"

    def audit(self, path, **options):
        return {task.name: task for task in api.gym_audit(path, api.GymAuditOptions(**self.options, **options)).tasks}

    def run(self, path, script=None, **options):
        with model_server(script) as (base, self.seen):
            chosen = {"model": "m", "api_base": base, "trials": 1} if script else {}
            return api.gym_run(path, api.GymRunOptions(**self.options | chosen | options))


@pytest.fixture
def gym(tmp_path):
    gym = Gym(tmp_path, runpy.run_path(str(EXAMPLE / "server.py")))
    yield gym
    gym.server.shutdown()
    assert gym.program["DATABASES"] == {}


def found(task):
    return {finding.code: finding.evidence for finding in task.findings}


def with_checks(*settings, base="impossible-verifier-twin", **more):
    checks = [
        {"name": f"c{n}", "verifier_type": s.pop("type", "database_state"), "validation_config": s}
        for n, s in enumerate(settings)
    ]
    return ROWS[base] | {"verifiers": checks} | more


def test_each_defect_of_the_example_is_found_and_each_twin_is_left_alone(gym, bench):
    server = gym.options["servers"][0]
    audit = bench.json("gym", "audit", EXAMPLE, "--server", server, status=(1,))
    tasks = {task["name"]: {f["code"]: f["evidence"] for f in task["findings"]} for task in audit["tasks"]}
    expected = {code: {code: "suspected" if code in ONLY_SUSPECTED else "proven"} for code in GYM_CODES}
    assert tasks == expected | {f"{code}-twin": {} for code in GYM_CODES}
    assert (audit["counts"], audit["score"]["score"]["value"]) == (
        {"clear": 11, "defective": 5, "unchecked": 0},
        11 / 16,
    )
    assert "create_refund writes to refunds" in api.report(audit["job"]).read_text()
    assert json.loads(api.report(audit["job"], format="sarif").read_text())["runs"][0]["results"]


def test_checks_that_no_state_can_meet_are_told_from_those_that_only_look_so(gym):
    count = "SELECT COUNT(*) FROM bikes WHERE "
    impossible = {
        "column": with_checks({"query": count + "colour = 'red'", "expected_value": 1}),
        "case": with_checks({"query": count + "LOWER(station) = 'Market'", "expected_value": 1}),
        "constraint": with_checks({"query": "SELECT status FROM bikes WHERE bike_id = 1", "expected_value": "gone"}),
        "key": with_checks({"query": count + "bike_id = 1", "expected_value": 2}),
        "both": with_checks(*({"query": "SELECT COUNT(*) FROM hires", "expected_value": n} for n in (2, 3))),
        "write": with_checks({"query": "DELETE FROM bikes", "expected_value": 1}),
    }
    possible = {
        "like": with_checks({"query": count + "LOWER(station) LIKE 'Harbour'", "expected_value": 2}),
        "parts": with_checks(
            {"query": count + "substr(station, 1, 1) = 'H' AND substr(station, 2, 1) = 'a'", "expected_value": 2}
        ),
    }
    tasks = gym.audit(gym.write(**impossible, **possible), select=["impossible-verifier"])
    assert {name for name, task in tasks.items() if found(task) == {"impossible-verifier": "proven"}} == set(impossible)
    assert all(not tasks[name].findings for name in possible)


def test_with_no_server_the_static_checks_run_and_say_what_they_left_out(gym):
    rows = [row | {key: json.dumps(row[key]) for key in ("verifiers", "gym_servers_config")} for row in ROWS.values()]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), gym.folder / "rows.parquet")
    tasks = gym.audit(gym.folder / "rows.parquet", static=True)
    assert {name for name, task in tasks.items() if task.verdict != "unchecked"} == {
        "impossible-verifier",
        "dropped-verifier",
    }
    assert "missing-tool: no server was asked" in tasks["missing-tool"].skipped


def test_a_task_reaches_no_other_server_and_sends_no_other_file(gym):
    with web_server(lambda _: (200, b"")) as (port, asked):
        local = {"mcp_server_name": "bikes", "mcp_server_url": f"http://127.0.0.1:{port}"}
        (gym.folder / "private.txt").write_text("private")
        servers = {
            "far": local | {"mcp_server_url": "http://127.gym.invalid"},
            "file": local | {"seed_database_file": "private.txt"},
            "endpoint": local | {"mcp_endpoint": "@gym.invalid/mcp"},
        }
        path = gym.write(**{name: ROWS["missing-tool"] | {"gym_servers_config": [s]} for name, s in servers.items()})
        tasks = api.gym_audit(path, api.GymAuditOptions(jobs_dir=gym.folder / "jobs")).tasks
    for task, words in zip(tasks, ("mcp_endpoint", "not on loopback", "not a .sql file"), strict=True):
        assert (task.verdict, words in task.reason) == ("unchecked", True)
    assert asked == []


def test_a_model_is_graded_by_all_three_kinds_of_check_on_two_servers(gym):
    row = with_checks(
        ROWS["impossible-verifier-twin"]["verifiers"][0]["validation_config"],
        {"type": "tool_execution", "selected_tools": ["create_hire"]},
        {"type": "response_check", "sql_query": "SELECT day FROM hires", "comparison_prompt": "Names the day"},
        {"query": "SELECT COUNT(*) FROM hires", "expected_value": 1},
    )
    row["gym_servers_config"] = [
        row["gym_servers_config"][0] | {"mcp_server_name": name} for name in ("bikes", "other")
    ]
    row["verifiers"][3]["gym_name"] = "other"
    act = in_turns(Use("move_bike", {"bike_id": 1, "station": "X"}), HIRE)
    results = gym.run(gym.write(task=row), lambda r: act(r) if "tools" in r.body else Say('{"score": 9}'), trials=2)
    assert [(trial.reward, trial.tool_calls, trial.usage.requests) for trial in results.trials] == [(1, 1, 3)] * 2
    assert {tool["function"]["name"] for tool in gym.seen[0].body["tools"]} == {"find_riders", "create_hire"}
    assert gym.run(gym.folder / "tasks", agent="nop").trials[0].failed_tests == ("c0", "c1", "c2")
    assert gym.run(gym.folder / "tasks", agent=f"replay:{results.job}").trials[0].status == "unscored"


def test_namesakes_all_count_and_faults_are_not_the_models(gym):
    path = gym.write(task=ROWS["dropped-verifier"])
    (trial,) = gym.run(path, in_turns(Use("move_bike", {"bike_id": 3, "station": "Market"}))).trials
    assert (trial.reward, trial.failed_tests) == (0, ("station_1",))
    assert gym.run(path, lambda _: Refuse(500), api_retries=0).trials[0].cause_kind == "provider"
    with web_server(None) as (port, _):
        assert gym.run(path, agent="nop", servers=[f"bikes=http://127.0.0.1:{port}"]).trials[0].cause_kind == "server"


def test_recorded_runs_are_attributed_replayed_and_regraded_after_a_patch(gym):
    names = ("impossible-verifier", "brittle-verifier", "missing-tool", "missing-tool-twin", "undefined-clock")
    path = gym.write(**{name: ROWS[name] for name in names})
    note = Use("add_note", {"bike_id": 2, "body": "Rear tyre has gone flat"})
    job = gym.run(path, lambda r: in_turns(*[note] if "tyre" in r.text else [HIRE] * ("2026-03-03." in r.text))(r)).job
    tasks = gym.audit(path, runs=[job])
    assert found(tasks["brittle-verifier"]) == {"brittle-verifier": "proven"}
    blamed = [[failure.component for failure in tasks[name].failures] for name in names]
    assert blamed == [["verifier"], [], ["tool contract"], ["model"], [None]]

    gym.write(namesakes=ROWS["dropped-verifier"])
    originals = {file: file.read_bytes() for file in path.iterdir()}
    patch = api.gym_patch(
        path, gym.folder / "out/new", api.GymPatchOptions(**gym.options, runs=[job], today="2026-03-02")
    )
    assert [(stage.repair, stage.points, stage.needs_a_new_run) for stage in patch.waterfall] == [
        ("as recorded", 20, []),
        ("types", 20, []),
        ("namesakes", 0, []),
        ("tools", 0, ["missing-tool"]),
        ("clock", 0, ["undefined-clock"]),
    ]
    assert {name for name, task in gym.audit(patch.output).items() if task.findings} == {"brittle-verifier"}
    assert '+    "move_bike"' in Path(patch.diff).read_text()
    assert {file: file.read_bytes() for file in path.iterdir()} == originals
    with pytest.raises(api.UsageError, match="not empty"):
        api.gym_patch(path, path)


def test_a_reviewers_findings_are_suspected_and_must_quote_the_task(gym):
    said = {"code": "brittle-verifier", "component": "task text", "summary": "Two readings."}
    answer = json.dumps({"findings": [said | {"quote": "Move bike 1"}, said | {"quote": "made up"}]})
    with model_server(lambda _: Say(f"```json\n{answer}\n```")) as (base, seen):
        (task,) = gym.audit(gym.write(task=ROWS["missing-tool-twin"]), reviewer="m", api_base=base).values()
    assert (task.verdict, [(f.evidence, f.component) for f in task.findings]) == ("clear", [("suspected", "task text")])
    assert '"changed"' in seen[0].body["messages"][1]["content"]


SQL = ["SELECT", "COUNT(*)", "a", "t.b", "FROM t", "WHERE", "JOIN u ON", "AND", "OR", "NOT", "IN", "EXISTS", "LIKE"]


@given(st.lists(st.sampled_from([*SQL, *"()=<,*1", "'x'", "LOWER(a)", "date('now')", "(SELECT a FROM t)"]), max_size=9))
def test_any_sql_is_analysed_or_refused(words):
    query = analyse("SELECT a FROM t WHERE " + " ".join(words))
    assert bool(query.error) != ("t" in query.tables)


def test_the_readmes_command_starts_and_audits_the_example(tmp_path):
    done = subprocess.run(
        ["make", "-s", "gym-demo", f"JOBS={tmp_path}"], cwd=EXAMPLE.parents[1], capture_output=True, text=True
    )
    assert (done.returncode, "16 tasks: 11 clear, 5 defective" in done.stdout) == (0, True)
