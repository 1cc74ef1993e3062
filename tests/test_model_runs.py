"""Runs with a model, driven by a tiny agent that starts at once."""

import json
import subprocess
from pathlib import Path

import pytest
from support.bench import BENCHVET, KEY, SKILL, assert_passes, model_flags, verifier
from support.model_server import HANG, Refuse, Say, Shell, in_turns, model_server
from support.servers import wait_for

SOLVE = in_turns(Shell("touch done"))


def test_a_401_stops_the_job_and_resume_repeats_only_what_was_spoiled(bench):
    for name in "abcd":
        bench.task(name, instruction=f"task-{name}")
    broken = {"task-b": Refuse(503), "task-c": Refuse(401)}
    with model_server(lambda r: broken.get(r.body["messages"][0]["content"]) or SOLVE(r)) as (base, seen):
        stopped = bench.json("run", bench.tasks, *model_flags(bench, base), "-j", 1, "--api-retries", 0, status=(2,))
        assert [trial["cause_kind"] for trial in stopped["trials"]] == [None, "provider", "auth"]
        assert (stopped["pending"], "401" in stopped["stopped"]) == (1, True)
        broken.clear()
        seen.clear()
        resumed = bench.json("resume", stopped["job"])
    assert [trial["passed"] for trial in resumed["trials"]] == [True] * 4
    assert not any("task-a" in request.text for request in seen)
    assert [trial["cause_kind"] for trial in resumed["spoiled"]] == ["provider", "auth"]
    assert KEY.encode() not in bench.stored()


def test_a_429_is_retried_and_a_model_gets_three_trials(bench):
    bench.task(settings='[metadata]\ncategory = "maps"', environment="memory_mb = 512")
    refusals = iter([Refuse(429, {"Retry-After": "1"})])
    with model_server(lambda request: next(refusals, None) or SOLVE(request)) as (base, _):
        results = bench.json("run", bench.tasks, *model_flags(bench, base)[:-2], "--job-name", "named")
    assert [trial["passed"] for trial in results["trials"]] == [True] * 3
    lines = [json.loads(line) for line in (bench.folder / "jobs/named/tasks.jsonl").read_text().splitlines()]
    assert [(line["category"], line["resources"]["memory_mb"]) for line in lines] == [("maps", 512)] * 3
    report = json.loads((bench.folder / "jobs/named/bench-report.json").read_text())
    assert report["statistics"] == results["statistics"]


def test_limits_stop_the_agent_and_only_its_own_slowness_counts(bench):
    limit = "[agent]\ntimeout_sec = 4"
    bench.task("slow", instruction="slow", settings=limit, check="a=$(wc -c <done); sleep .3; [ $a = $(wc -c <done) ]")
    bench.task("hung", instruction="hung", settings=limit)
    bench.task("endless", instruction="endless", check="[ $(wc -l <done) = 3 ]")
    bench.task("talk", instruction="talk")
    replies = {"slow": Shell("while :; do echo >>done; sleep .05; done"), "hung": HANG, "talk": Say()}
    with model_server(lambda r: replies.get(r.body["messages"][0]["content"], Shell("echo >>done"))) as (base, _):
        results = bench.json("run", bench.tasks, *model_flags(bench, base), "--max-steps", 3)
    trials = {trial["task"]: trial for trial in results["trials"]}
    assert_passes(trials["slow"])
    assert_passes(trials["endless"])
    assert (trials["slow"]["agent_timed_out"], trials["endless"]["stop_reason"]) == (True, "max_steps")
    assert (trials["hung"]["status"], trials["hung"]["cause_kind"]) == ("errored", "provider")
    assert (trials["talk"]["reward"], trials["talk"]["notes"]) == (0, ["the agent called no tool"])
    (counted,) = results["statistics"].values()
    (excluded,) = bench.json("results", results["job"], "--timeouts", "exclude")["statistics"].values()
    assert (counted["mean_reward"], excluded["mean_reward"]) == (pytest.approx(2 / 3), 0.5)
    assert "1 timed-out trial counted; if excluded: 50.0%" in bench.call("results", results["job"]).stdout


def test_the_relay_forwards_only_answers_of_the_given_model_and_secrets_stay_out_of_files(bench):
    bench.task()
    bench.env["OTHER_SECRET"] = 'odd"\\shape'
    post = 'curl -s -o /dev/null -w "%{http_code} " --path-as-is -d \'{"model": "dear", "messages": []}\''
    own = '-H "Authorization: Bearer $OPENAI_API_KEY" $OPENAI_BASE_URL'
    tries = [f"{own}/files", f"{own}/chat/completions/../../files", "$OPENAI_BASE_URL/chat/completions"]
    work = "; ".join(f"{post} {where}" for where in [*tries, f"{own}/chat/completions"])
    with model_server(in_turns(Shell(f'{work}; echo "$MODE $OTHER_SECRET" | tee done'))) as (base, seen):
        trial = bench.trial(*model_flags(bench, base), "--agent-env", "MODE=fast", "--agent-env", "OTHER_SECRET")
    assert seen[-1].body["messages"][-1]["content"] == '404 404 401 200 fast odd"\\shape\n'
    assert {(request.path, request.body["model"]) for request in seen} == {("/v1/chat/completions", "test-model")}
    assert "fast [redacted]" in Path(trial["folder"], "agent/trajectory.json").read_text()
    assert b"shape" not in bench.stored()


def test_the_trajectory_is_written_while_the_agent_works(bench):
    bench.task()
    with model_server(in_turns(Shell("sleep 600"))) as (base, _):
        argv = [BENCHVET, "run", bench.tasks, *map(str, model_flags(bench, base))]
        with subprocess.Popen(argv, cwd=bench.folder, env=bench.env) as run:
            wait_for(lambda: any("sleep 600" in p.read_text() for p in bench.folder.rglob("acp_trajectory.jsonl")))
            run.kill()


def test_the_arms_take_turns_and_are_compared_in_pairs(bench):
    for name in "abc":
        bench.task(name, files=SKILL if name != "c" else {})
    work = Shell("cat ~/.agents/skills/folding-maps/SKILL.md && touch done")
    with model_server(in_turns(work)) as (base, _):
        results = bench.json("run", bench.tasks, *model_flags(bench, base), "--skills", "both")
    assert [trial["skills"] for trial in results["trials"]] == ["with", "without", "without", "with", "with", "without"]
    (pairing,) = results["skill_comparisons"].values()
    assert (pairing["gained"], pairing["difference"]["value"]) == (["a", "b"], pytest.approx(2 / 3))
    assert [arm["trials_that_used_skills"] for arm in results["statistics"].values()] == [2, 0]
    assert "+66.7 points over 3 tasks" in bench.call("results", results["job"]).stdout


def test_regrading_uses_the_fixed_test_and_no_model(bench):
    bench.task("fixed", instruction="fixed", check="test -f /app/Done", files={"environment/old": ""})
    bench.task("served", instruction="served", check="grep -qs napping /proc/*/comm")
    nap = "cp /bin/sleep /tmp/napping; /tmp/napping 99 >/dev/null 2>&1 &"
    with model_server(lambda r: in_turns(Shell(nap if "served" in r.text else "mv old done"))(r)) as (base, _):
        first = bench.json("run", bench.tasks, *model_flags(bench, base))
    bench.write("fixed", {"tests/test.sh": verifier("test -f /app/done; test ! -e /app/old")})
    del bench.env["TEST_KEY"]
    fixed, served = bench.json("regrade", first["job"])["trials"]
    assert [trial["reward"] for trial in bench.json("results", first["job"])["trials"]] == [0, 1]
    assert_passes(fixed)
    assert fixed["usage"] == first["trials"][0]["usage"]
    assert (served["status"], served["cause_kind"]) == ("unscored", "not-kept")


def test_agents_and_verifiers_are_limited_apart(bench):
    stamped = "date +%s.%N; sleep .4; date +%s.%N"
    for name in "abc":
        bench.task(name, solve=stamped, check=stamped)
    trials = bench.trials("-j", 3, "--grader-jobs", 1).values()
    spans = sorted(Path(trial["folder"], "verifier/test-stdout.txt").read_text().split() for trial in trials)
    assert [time for span in spans for time in span] == sorted(time for span in spans for time in span)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-a", "opencode"], "needs a model"),
        (["-m", "m"], "calls no model"),
        (["-a", "opencode@latest", "-m", "m"], "exact version"),
        (["-a", "opencode", "-m", "m", "--api-key-env", "UNSET_KEY"], "UNSET_KEY is not set"),
        (["-a", "opencode", "-m", "m", "--api-key-env", "sk-123"], "not the key itself"),
        (["-a", "opencode", "-m", "m", "--api-base", "http://me:pw@127.0.0.1/v1"], "no credentials"),
        (["-a", "opencode", "-m", "m", "--api-key-env", "TEST_KEY", "--agent-env", "TEST_KEY"], "in the sandbox"),
        (["-a", "codex", "-m", "anthropic/m"], "needs --api-base"),
        (["--agent-env", "MY_TOKEN=abc"], "would be stored"),
    ],
)
def test_a_wrong_model_setting_is_refused_before_a_job_exists(bench, flags, message):
    bench.task()
    bench.env["TEST_KEY"] = KEY
    assert message in bench.json("run", bench.tasks, *flags, status=(2,))["error"]
    assert not (bench.folder / "jobs").exists()


@pytest.mark.parametrize(
    "refusal",
    [
        Refuse(402),
        Refuse(403),
        Refuse(429, error={"code": "insufficient_quota"}),
        Refuse(400, error={"message": "Your credit balance is too low"}),
    ],
)
def test_an_account_that_cannot_be_used_stops_the_job(bench, refusal):
    bench.task("a")
    bench.task("b")
    with model_server(lambda _: refusal) as (base, seen):
        stopped = bench.json("run", bench.tasks, *model_flags(bench, base), "-j", 1, status=(2,))
    assert (stopped["pending"], stopped["trials"][0]["cause_kind"], len(seen)) == (1, "auth", 1)


def test_an_overflow_on_the_first_call_counts_and_is_not_repeated(bench):
    bench.task()
    with model_server(lambda _: Refuse(400, error={"message": "prompt is too long"})) as (base, seen):
        job = bench.json("run", bench.tasks, *model_flags(bench, base))["job"]
        (trial,) = bench.json("resume", job)["trials"]
    assert (trial["reward"], trial["stop_reason"], len(seen)) == (0, "context_overflow", 1)


def test_the_relay_keeps_a_smaller_limit_and_drops_web_tools_with_no_network(bench):
    tools = [{"type": "web_search_20250305", "name": "web_search"}, {"type": "function", "name": "own"}]
    body = json.dumps({"messages": [], "max_tokens": 50, "tools": tools, "web_search_options": {}})
    ask = f"curl -s -H \"x-api-key: $OPENAI_API_KEY\" $OPENAI_BASE_URL/chat/completions -d '{body}'"
    for mode, offered in {"public": tools, "no-network": tools[1:]}.items():
        bench.task(environment=f'network_mode = "{mode}"')
        with model_server(in_turns(Shell(ask))) as (base, seen):
            bench.trial(*model_flags(bench, base))
        assert (seen[1].body["max_tokens"], seen[1].body["tools"]) == (50, offered)
        assert ("web_search_options" in seen[1].body) == (mode == "public")
