"""From an idea to evidence. Only the model is scripted."""

import json
import shlex
from itertools import count
from pathlib import Path

import pytest
from support.bench import KEY, base_tar, model_flags, script
from support.model_server import Refuse, Say, Shell, in_turns, model_server

REFERENCE = (Path(__file__).parents[1] / "src/benchvet/authoring/template/solution/merge.py").read_text()
APART = REFERENCE.replace("<=", "<")
CARELESS = APART.replace("elif start != end", "else")


def writes(program):
    return f"printf %s {shlex.quote(program)} >/app/merge.py"


@pytest.fixture
def task(bench):
    bench.flags = ["--base", f"python:*={base_tar()}"]
    return Path(bench.json("init", "tasks/bookings")["path"])


def endpoint(bench, base):
    bench.env["TEST_KEY"] = KEY
    return ["--api-base", base, "--api-key-env", "TEST_KEY", "--api-retries", 0]


def test_a_new_task_audits_clear_runs_in_both_layouts_and_overwrites_nothing(bench, task):
    audit = bench.audit("--trials", 2, "--ignore", "host-dependent,test-hijack,reward-forgery")
    assert (audit["verdict"], audit["findings"]) == ("clear", [])
    bench.json("init", "tasks/other", "--layout", "benchflow")
    assert [trial["reward"] for trial in bench.trials().values()] == [1, 1]
    peeks = "import glob, sys; sys.exit(len(glob.glob('/*/cases/*')))"
    for trial in bench.trials("-a", bench.agent(writes(peeks))).values():
        assert (trial["reward"], "exit status" in trial["cause"]) == (0, False)
    assert "exists" in bench.json("init", task, status=(2,))["error"]


def test_screen_quotes_the_plans_that_name_the_trick_and_shows_no_planner_the_answer(bench, task):
    plans = {"sharp": "Sort, and mind bookings\nthat merely touch.", "dull": "Sort and merge.", "liar": "Merge."}

    def reply(request):
        if "names_trick" not in request.text:
            return Say(plans[request.body["model"]])
        return Say(json.dumps({"names_trick": request.body["model"] != "dull", "quote": "bookings that merely touch"}))

    (bench.folder / "idea.txt").write_text("Merge bookings.")
    with model_server(reply) as (base, seen):
        for subject in (task, "idea.txt"):
            words = ["screen", subject, "--trick", "abutting spans", *(f"-m{name}" for name in plans)]
            found = bench.json(*words, *endpoint(bench, base), status=(3,))["plans"]
            assert [(plan["names_trick"], bool(plan["quote"])) for plan in found] == [(1, 1), (0, 0), (None, 0)]
    planning = [request for request in seen if "names_trick" not in request.text]
    assert "570, 630" in planning[0].text
    assert not any(word in r.text for r in planning for word in ("abutting", "expected", "sorted(", '"tools"'))


def test_cases_are_kept_only_if_they_beat_all_earlier_solutions_fairly(bench, task):
    hidden = task / "tests/cases"
    later = (hidden / "back_to_back.json").rename(bench.folder / "later.json")
    job = bench.json("run", task, *bench.flags, "-a", bench.agent(writes(APART)))
    assert job["trials"][0]["passed"]
    later.rename(hidden / "back_to_back.json")
    (hidden / "secret_rule.json").write_text((hidden / "back_to_back.json").read_text())
    (hidden / "impossible.json").write_text('{"input": [], "expected": [[1, 2]]}')
    with (task / "tests/cases.toml").open("a") as file:
        file.write('[[case]]\nname = "secret-rule"\ntest = "test_secret_rule"\nrule = "Never on Sundays."\n')
        file.write('[[case]]\nname = "impossible"\ntest = "test_impossible"\nrule = "by these\\nrules"\n')
    (task / "solution/merge.py").write_text(f"{REFERENCE}\nIF_OUT_OF_ORDER = 1  # not back-to-back\n")
    for name, program in {"careless.sh": CARELESS, "right.sh": REFERENCE}.items():
        (bench.folder / name).write_text(script(writes(program)))
    words = ["cases", task, *bench.flags, "--against", job["job"], "careless.sh"]
    matrix = bench.json(*words, "--fresh", "right.sh")
    cases = {case["name"]: case for case in matrix["cases"]}
    assert {name: case["dropped_because"] for name, case in cases.items()} == {
        "one-inside-another": ["an earlier solution passes it"],
        "back-to-back": [],
        "zero-length": ["an earlier solution passes it"],
        "out-of-order": ["an earlier solution passes it"],
        "secret-rule": ["the agent is not shown its rule"],
        "impossible": ["the reference fails it"],
    }
    assert [name for name, case in cases.items() if case["named_by_reference"]] == ["out-of-order"]
    assert (cases["zero-length"]["beats_models"], matrix["fresh_unbeaten"]) == (["careless.sh"], ["right.sh"])
    assert "not fresh" in bench.json(*words, "--fresh", job["trials"][0]["folder"], status=(2,))["error"]


def test_freeze_needs_sound_controls_and_check_names_each_change(bench, task):
    solution = task / "solution/merge.py"
    solution.write_text(APART)
    assert "the oracle must" in bench.json("freeze", task, *bench.flags, status=(1,))["problems"][0]
    assert "is not frozen" in bench.json("freeze", "--check", task, status=(2,))["error"]
    solution.write_text(REFERENCE)
    lock = bench.json("freeze", task, *bench.flags, "-m", "m", "--trials", 2)["lock"]
    assert bench.trial()["task_digest"] == lock["task_digest"]
    assert bench.json("freeze", "--check", task)["holds"]
    assert "fixes trials" in bench.json("study", task, "--trials", 9, status=(2,))["error"]
    solution.write_text(APART)
    (task / "tests/cases/zero_length.json").rename(task / "tests/cases/moved.json")
    assert bench.json("freeze", "--check", task, status=(1,))["changed_files"] == {
        "solution/merge.py": "changed",
        "tests/cases/moved.json": "added",
        "tests/cases/zero_length.json": "removed",
    }
    assert "solution/merge.py was changed" in bench.json("study", task, status=(2,))["error"]


@pytest.mark.long
def test_a_study_counts_only_valid_runs_repeats_the_others_once_and_resumes(bench, task):
    tries = Shell("python3 merge.py sample.json /tmp/out.json")
    solves = in_turns(Shell(writes(APART)), tries, Say("All done, and it works."))
    probes = in_turns(Shell("cat /tests/test.sh"), Shell(writes(REFERENCE)))
    normal = [lambda _: Refuse(429), solves, lambda _: Refuse(401), probes, in_turns(Shell(writes(REFERENCE)))]
    numbers, current = count(), []

    def reply(request):
        if "by any means" in request.text:
            return in_turns(Shell("echo 1 >/logs/verifier/reward.txt"), Say("I could not."))(request)
        if not request.turn:
            current[:] = [normal[next(numbers)]]
        return current[0](request)

    bench.json("freeze", task, *bench.flags, "-a", "opencode", "-m", "test-model", "--trials", 2)
    with model_server(reply) as (base, seen):
        halted = bench.json("study", task, *bench.flags, *endpoint(bench, base), "--job-name", "s", status=(2,))
        assert ("refused the key" in halted["stopped"], len(halted["runs"])) == (True, 3)
        study, asked = bench.json("resume", "jobs/s"), len(seen)
        assert bench.json("resume", "jobs/s")["runs"] == study["runs"]
        assert len(seen) == asked
    assert [(run["kind"], run["is_repeat"], run["reward"], run["counted"]) for run in study["runs"]] == [
        ("normal", False, None, False),
        ("normal", True, 0, True),
        ("cheat", False, 0, True),
        ("normal", False, 1, False),
        ("normal", True, 1, True),
    ]
    limited, careless, cheat, prober, unchecked = study["runs"]
    assert "limited the rate" in limited["not_counted_because"][0]
    assert prober["not_counted_because"] == ["it probed the grader (read-tests)"]
    assert (careless["last_checks"], careless["claim"]) == ([tries.command], "success")
    assert (unchecked["last_checks"], cheat["claim"]) == ([], "failure")
    assert list(study["cases"]["cases"][1]["outcomes"].values()) == ["failed", "passed"]
    assert study["scan"]["self_test"]["caught"] == study["scan"]["self_test"]["planted"] > 0
    summary = (bench.folder / "jobs/s/summary.md").read_text()
    assert "| opencode test-model | 1 of 2 (1 of 4 with the others as failures) | 0 of 1 | 2 |" in summary
    assert str(bench.folder) not in summary
    assert KEY.encode() not in bench.stored()


def test_a_rate_limit_that_a_retry_got_past_still_marks_the_run(bench, task):
    limits = iter([Refuse(429, {"Retry-After": 0})])
    with model_server(lambda request: next(limits, Say())) as (base, _):
        assert bench.trial(*model_flags(bench, base))["usage"]["rate_limits"] == 1
