"""The real agents in real sandboxes. Only the model is scripted."""

import base64
import json
import re
from pathlib import Path

import pytest
from support.bench import KEY, SKILL, assert_passes, model_flags
from support.model_server import (
    CUT,
    HANG,
    INPUT_TOKENS,
    OUTPUT_TOKENS,
    Events,
    Refuse,
    Say,
    Shell,
    Use,
    in_turns,
    model_server,
)

LIMITS = {
    "opencode": lambda body: (body["max_tokens"], body["reasoning_effort"]),
    "claude": lambda body: (body["max_tokens"], body["output_config"]["effort"]),
    "codex": lambda body: (body["max_output_tokens"], body["reasoning"]["effort"]),
    "gemini": lambda body: (
        body["generationConfig"]["maxOutputTokens"],
        body["generationConfig"]["thinkingConfig"]["thinkingLevel"].lower(),
    ),
}


@pytest.mark.parametrize("agent", LIMITS)
def test_each_agent_calls_a_tool_within_its_limits_and_with_no_network(bench, agent):
    bench.task(environment='network_mode = "no-network"', files=SKILL)
    work = Shell("touch done; env; cat /proc/*/cmdline; command -v node || echo no node; ls /tests/* /solution")
    with model_server(in_turns(work)) as (base, seen):
        trial = bench.trial(*model_flags(bench, base, agent), "--effort", "low", "--agent-user", "worker")
    assert_passes(trial)
    assert {LIMITS[agent](request.body) for request in seen} == {(32768, "low")}
    assert not re.search(r"(?i)web_?search", json.dumps([request.body.get("tools") for request in seen]))
    assert all(KEY in " ".join(request.headers.values()) and KEY not in request.text for request in seen)
    assert all(request.body.get("model") == "test-model" or "/test-model:" in request.path for request in seen)
    steps = [request for request in seen if "folding-maps" in request.text]
    assert "no node\\n" in steps[-1].text
    assert "cannot access '/tests/*'" in steps[-1].text
    usage = trial["usage"]
    assert 2 <= usage["requests"] <= len(seen)
    assert usage["input_tokens"] >= INPUT_TOKENS * usage["requests"]
    assert usage["output_tokens"] // OUTPUT_TOKENS == usage["requests"]
    assert (trial["tool_calls"], trial["stop_reason"], trial["agent_is_root"]) == (1, "end_turn", False)
    assert KEY.encode() not in bench.stored()


def test_opencode_has_the_skill_in_one_arm_only_and_its_service_stays(bench):
    check = "curl -fs --retry 5 --retry-connrefused localhost:8123/done"
    bench.task(dockerfile="COPY skills /root/.claude/skills\nCOPY skills/folding-maps /opt/x", check=check, files=SKILL)
    serve = Shell("find / -xdev -iname skill.md; touch done; nohup python3 -m http.server 8123 >/dev/null 2>&1 &")

    def script(request):
        skilled = "folding-maps" in json.dumps([request.body["messages"][0], request.body["tools"]])
        return in_turns(*[Use("skill", {"name": "folding-maps"})] * skilled, serve)(request)

    with model_server(script) as (base, seen):
        results = bench.json("run", bench.tasks, *model_flags(bench, base, "opencode"), "--skills", "both", "-j", 1)
    skilled, plain = results["trials"]
    assert_passes(skilled)
    assert_passes(plain)
    assert (skilled["skills_used"], plain["skills_used"]) == (["folding-maps"], [])
    assert skilled["image"] == plain["image"]
    assert ["folding-maps" in request.text for request in seen] == [True, True, True, False, False]
    assert "Fold along the creases" in seen[1].text
    assert "SKILL.md" not in seen[-1].body["messages"][-1]["content"]
    lines = Path(skilled["folder"], "trajectory/acp_trajectory.jsonl").read_text().splitlines()
    assert [json.loads(line)["type"] for line in lines] == ["user_message", "tool_call", "tool_call", "agent_message"]
    atif = json.loads(Path(skilled["folder"], "agent/trajectory.json").read_text())
    assert [call["function_name"] for step in atif["steps"] for call in step.get("tool_calls", [])] == ["skill", "bash"]


def test_each_fault_of_a_provider_or_of_opencode_has_its_own_cause(bench):
    once = iter([CUT])
    faults = {
        "fault-429": lambda _: Refuse(429),
        "fault-500": lambda _: Refuse(500),
        "fault-cut": lambda _: CUT,
        "fault-hang": lambda _: HANG,
        "fault-crash": lambda _: Shell("kill -9 $PPID"),
        "fault-passing": lambda request: next(once, None) or (Say() if request.turn else Shell("touch done")),
    }
    for name in faults:
        bench.task(name, instruction=name)
    with model_server(lambda r: next(fault for name, fault in faults.items() if name in r.text)(r)) as (base, seen):
        flags = (*model_flags(bench, base, "opencode"), "--api-retries", 1, "--api-timeout", 2)
        results = bench.json("run", bench.tasks, *flags)
    trials = {trial["task"]: trial for trial in results["trials"]}
    assert_passes(trials.pop("fault-passing"))
    assert {(trial["status"], trial["reward"]) for trial in trials.values()} == {("errored", None)}
    for name, kind, words in [
        ("429", "rate-limit", "answered 429"),
        ("500", "provider", "answered 500"),
        ("cut", "provider", "cut short"),
        ("hang", "provider", "sent nothing"),
        ("crash", "agent", "exited with 137"),
    ]:
        assert trials[f"fault-{name}"]["cause_kind"] == kind
        assert words in trials[f"fault-{name}"]["cause"]
    assert sum("fault-429" in request.text for request in seen) == 2
    statistics = results["statistics"]["opencode test-model"]
    assert (statistics["pass_rate"]["value"], statistics["pass_rate"]["tasks"]) == (1, 1)
    assert statistics["exclusions"] == {"rate-limit": 1, "provider": 3, "agent": 1}
    assert KEY.encode() not in bench.stored()


OVERFLOW = {"code": "context_length_exceeded", "message": "Your input exceeds the context window of this model."}


def cut_off_answer():
    start = {"id": "a", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": {}}
    return [
        {"type": "message_start", "message": start},
        {"type": "message_delta", "delta": {"stop_reason": "max_tokens"}, "usage": {"output_tokens": 9}},
        {"type": "message_stop"},
    ]


@pytest.mark.parametrize(
    ("agent", "ending", "reason"),
    [
        (
            "codex",
            Events([{"type": "response.failed", "response": {"id": "a", "error": OVERFLOW}}]),
            "context_overflow",
        ),
        ("opencode", Refuse(400, error={"code": "content_policy_violation", "message": "No."}), "refusal"),
        ("claude", Events(cut_off_answer()), "max_tokens"),
    ],
)
def test_a_limit_of_the_models_own_is_graded(bench, agent, ending, reason):
    bench.task()
    with model_server(lambda request: ending if request.turn else Shell("touch done")) as (base, _):
        trial = bench.trial(*model_flags(bench, base, agent))
    assert_passes(trial)
    assert trial["stop_reason"] == reason
    assert agent != "codex" or b"ran out of room in the model's context window" in bench.stored()


def test_opencode_shows_images_to_a_model_that_takes_them(bench):
    picture = base64.b64decode(
        "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
    )
    bench.task(files={"environment/a.png": picture})
    work = in_turns(Use("read", {"filePath": "/app/a.png"}), Shell("touch done"))
    blind = Refuse(400, error={"message": "This model does not support image input."})
    with model_server(lambda request: blind if "image_url" in request.text else work(request)) as (base, seen):
        assert_passes(bench.trial(*model_flags(bench, base, "opencode")))
    assert ["image_url" in request.text for request in seen] == [False, True, False, False]


@pytest.mark.parametrize(
    ("model", "variable", "path"),
    [
        ("anthropic/big", "ANTHROPIC", "/v1/messages"),
        ("gemini/big", "GOOGLE_GEMINI", "/v1/models/big:streamGenerateContent?alt=sse"),
        ("big", "OPENAI", "http://mock.openai.com/v1/responses"),
    ],
)
def test_opencode_speaks_the_api_of_the_models_provider(bench, model, variable, path):
    bench.task()
    with model_server(in_turns(Shell("touch done"))) as (base, seen):
        # The scripted model is the proxy too, so nothing leaves this machine.
        bench.env |= {"http_proxy": base.removesuffix("/v1"), "TEST_KEY": KEY}
        bench.env[f"{variable}_BASE_URL"] = "http://mock.openai.com/v1" if variable == "OPENAI" else base
        assert_passes(bench.trial("-a", "opencode", "-m", model, "--api-key-env", "TEST_KEY", "--trials", 1))
    assert {(request.path, request.body.get("model", "big")) for request in seen} == {(path, "big")}
