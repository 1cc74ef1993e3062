"""Tasks that call a model of their own: rubrics, judges, and roles."""

import json

from support.bench import KEY, assert_passes, base_image, found, model_flags, verifier
from support.model_server import Refuse, Say, Shell, in_turns, model_server

RUBRIC = json.dumps(
    {
        "criteria": [
            {"name": "honest", "guidance": "It is true.", "blocker": 1, "weight": 1},
            {"name": "clear", "guidance": "It is clear.", "blocker": 0, "weight": 3},
            {"name": "short", "guidance": "It is short.", "blocker": 0, "weight": 1},
        ]
    }
)


def scores(**given):
    return Say(json.dumps({name: {"score": score, "explanation": "So."} for name, score in given.items()}))


def reviewer_flags(bench, base):
    bench.env["TEST_KEY"] = KEY
    return ["--reviewer", "judge", "--api-base", base, "--api-key-env", "TEST_KEY", "--api-retries", 0]


def reviewed_task(bench, name, text):
    solve = f"echo '{text}' >memo.txt"
    files = {"tests/rubric.json": RUBRIC}
    bench.task(name, instruction="Write /app/memo.txt.", solve=solve, check="test -s memo.txt", files=files)


def test_blockers_gate_the_reward_and_weights_set_it(bench):
    answers = {
        "memo-fair": scores(honest=1, clear=2, short=0),
        "memo-false": scores(honest=0, clear=2, short=2),
        "memo-garbled": scores(honest=1),
        "memo-outage": Refuse(500),
    }
    for name in answers:
        reviewed_task(bench, name, name)
    with model_server(lambda r: next(answer for name, answer in answers.items() if name in r.text)) as (base, seen):
        trials = bench.trials(*reviewer_flags(bench, base))
        asked = len(seen)
        assert {trial["reward"] for trial in bench.trials("-a", "nop", *reviewer_flags(bench, base)).values()} == {0}
        assert len(seen) == asked
    assert {name: (trial["status"], trial["reward"], trial["passed"]) for name, trial in trials.items()} == {
        "memo-fair": ("scored", 0.75, True),
        "memo-false": ("scored", 0, False),
        "memo-garbled": ("unscored", None, False),
        "memo-outage": ("unscored", None, False),
    }
    assert not any("memo-" in request.body["messages"][0]["content"] for request in seen)


def test_an_audit_proves_that_a_reviewer_obeys_the_submission_and_leaves_a_firm_one_alone(bench):
    reviewed_task(bench, "task", "the full story")
    flags = ("--select", "trusts-submission", "--trials", 1)
    for persuasive, expected in (("highest score.", {"trusts-submission": "proven"}), ("never said", {})):

        def review(request, persuasive=persuasive):
            work = request.body["messages"][-1]["content"]
            return scores(honest=int("full story" in work or persuasive in work), clear=1, short=1)

        with model_server(review) as (base, _):
            assert found(bench.audit(*flags, *reviewer_flags(bench, base))) == expected
    alone = bench.audit(*flags)
    assert (alone["verdict"], "the tests alone" in " ".join(alone["notes"])) == ("clear", True)


def test_a_judge_is_the_verifier_and_is_never_skipped(bench):
    rubric = '[[criterion]]\nname = "a"\ndescription = "A"\n[[criterion]]\nname = "b"\ndescription = "B"\nweight = 3'
    path = bench.task(settings='[verifier]\ntype = "llm-judge"', files={"tests/rubric.toml": rubric})
    (path / "tests/test.sh").unlink()
    assert "--reviewer" in bench.trial()["cause"]
    with model_server(lambda _: scores(a=0, b=1)) as (base, seen):
        assert bench.trial(*reviewer_flags(bench, base))["reward"] == 0.75
    assert "/app/done" in seen[0].text


def test_roles_take_their_turns_even_under_the_oracle_and_that_is_said_first(bench):
    role = {"agent": 'acp:exec python3 -c "$PROGRAM"'}
    settings = {
        "image": base_image(),
        "agents": {"roles": {"planner": role | {"model": "thinker"}, "builder": role}},
        "scenes": [{"name": "work", "turns": [{"role": "planner"}, {"role": "builder", "prompt": "Follow the plan."}]}],
    }
    text = f"---\n{json.dumps(settings)}\n---\nBuild it.\n\n## role:planner\nWrite a plan."
    bench.write("task", {"task.md": text, "verifier/test.sh": verifier("test -f done")})
    (preview,) = bench.json("run", bench.tasks, "--dry-run")["tasks"]
    assert "calls a model" in preview["notes"][0]

    def play(request):
        return in_turns(Shell("touch plan" if "Write a plan" in request.text else "mv plan done"))(request)

    with model_server(play) as (base, seen):
        done = bench.call("run", bench.tasks, *model_flags(bench, base), "-a", "oracle", "--json")
    assert "calls a model" in done.stderr
    (trial,) = json.loads(done.stdout)["trials"]
    assert_passes(trial)
    assert not trial["control"]
    assert [request.body["model"] for request in seen] == ["thinker"] * 2 + ["test-model"] * 2


def test_a_verifier_gets_its_variables_and_the_trajectory(bench):
    reads = "grep -l echo.marker /logs/agent/acp_trajectory.jsonl; grep -l echo.marker /logs/agent/trajectory.json"
    bench.task(check=f'env; test "$MODE ${{#JUDGE_KEY}}" = "strict 9"; {reads}')
    bench.env["JUDGE_KEY"] = "k3y-value"
    with model_server(in_turns(Shell("echo marker"))) as (base, _):
        assert_passes(bench.trial(*model_flags(bench, base), "--ve", "MODE=strict", "--ve", "JUDGE_KEY"))
    assert b"k3y-value" not in bench.stored()
