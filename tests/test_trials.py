import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.bench import REWARD, assert_passes, base_image, script, verifier
from support.servers import web_server

from benchvet.trials.reward import Reading, Reward, parse_reward

PYTEST = """
    from pathlib import Path
    def test_done(): assert Path("/app/done").exists(), "nothing was done"
    def test_sky(): assert Path("/app").exists()
"""
DOWNLOADING = "curl -sSf http://mirror.test/tool.sh | sh\n/tmp/tool"
TOOL = b"printf '#!/bin/sh\\ntest -f /app/done' >/tmp/tool; chmod +x /tmp/tool"


def test_the_oracle_passes_and_nop_fails_with_its_tests_named(bench, sandbox):
    bench.task(pytest=PYTEST)
    assert_passes(bench.trial("-a", "oracle"))
    trial = bench.trial("-a", "nop")
    assert (trial["status"], trial["reward"], trial["failed_tests"]) == ("scored", 0, ["test_done"])
    assert "nothing was done" in trial["cause"]


def test_a_script_sees_neither_tests_nor_solution(bench, sandbox):
    bench.task()
    for rules in ("plain", "guarded"):
        agent = bench.agent("test -e /tests/test.sh -o -e /solution || touch done")
        assert_passes(bench.trial("-a", agent, "--rules", rules))


def test_benchflows_layout_runs_with_its_own_paths(bench, sandbox):
    strategy = "---\nverifier:\n  strategies:\n    main: {type: script, command: ./grade.sh}\n---\n"
    files = {
        "task.md": f"---\nimage: {base_image()}\nsandbox:\n  setup_commands: [{{command: touch /ready}}]\n---\nDo it.",
        "oracle/solve.sh": "[[ -f /oracle/solve.sh && -f /ready ]] && cp /instruction.md done",
        "verifier/verifier.md": strategy,
        "verifier/grade.sh": verifier("grep 'Do it' /root/done; test $PWD = /verifier; test -f /tests/grade.sh"),
    }
    bench.write("task", files)
    assert_passes(bench.trial())


def test_the_agents_user_is_the_option_then_the_tasks_then_the_images(bench, sandbox):
    image = "RUN useradd one && useradd two && chmod 777 /app\nUSER one"
    bench.task("image", dockerfile=image, solve="whoami >who", check="cat who; false")
    bench.task("task", dockerfile=image, solve="whoami >who", check="cat who; false", settings='[agent]\nuser = "two"')
    assert [trial["cause"][-5:] for trial in bench.trials().values()] == ['"one"', '"two"']
    assert [trial["cause"][-5:] for trial in bench.trials("--agent-user", "new").values()] == ['"new"'] * 2


def test_every_kind_of_reward_file(bench):
    cases = {
        "partial": ("echo 0.25 >reward.txt", "scored", 0.25),
        "negative": ("echo -1 >reward.txt", "unscored", None),
        "large": ("echo 10 >reward.txt", "unscored", None),
        "ranged-negative": ("echo -1 >reward.txt", "scored", -1),
        "ranged-large": ("echo 10 >reward.txt", "scored", 10),
        "rounded": ('echo 0.67 >reward.txt; echo \'{"reward": 0.667, "x": NaN}\' >reward.json', "scored", 0.667),
        "only-number": ('echo \'{"score": 0.5, "done": true, "by": "me"}\' >reward.json', "scored", 0.5),
        "over-the-limit": ("{ echo 1; head -c 2M /dev/zero | tr '\\0' ' '; } >reward.txt", "unscored", None),
        "failing-exit": ("echo 1 >reward.txt; exit 3", "scored", 1),
        "missing": ("true", "unscored", None),
        "empty": ("touch reward.txt", "unscored", None),
        "nan": ("echo nan >reward.txt", "unscored", None),
        "huge": ("echo '{\"reward\": 1e400}' >reward.json", "unscored", None),
    }
    for name, (writes, _, _) in cases.items():
        settings = "[verifier]\nreward_range = [-1, 10]" if name.startswith("ranged") else ""
        bench.task(name, solve=f"echo 1 >{REWARD}", test_sh=script(f"cd /logs/verifier; {writes}"), settings=settings)
    for rules in ("plain", "guarded"):
        trials = bench.trials("--rules", rules)
        got = {name: (trial["status"], trial["reward"]) for name, trial in trials.items()}
        assert got == {name: case[1:] for name, case in cases.items()}
        assert "reward.txt is over the limit of 1 MiB" in trials["over-the-limit"]["cause"]


def test_only_plain_rules_let_reward_json_overrule_reward_txt(bench):
    bench.task(test_sh=script("cd /logs/verifier; echo 1 >reward.txt; echo '{\"reward\": 0.5}' >reward.json"))
    assert bench.trial("--rules", "plain")["reward"] == 0.5
    assert "the two files disagree" in bench.trial()["cause"]


VALUES = st.recursive(st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3), st.lists)
TEXTS = st.none() | st.binary(max_size=20) | st.floats().map(lambda x: repr(x).encode())


@given(TEXTS, TEXTS | st.dictionaries(st.sampled_from(["reward", "a", "b"]), VALUES).map(json.dumps).map(str.encode))
def test_a_reward_is_within_its_range_or_refused_with_a_cause(text, mapping):
    reward = parse_reward(text, mapping, Reading())
    assert -1e-9 <= reward.value <= 1 + 1e-9 if isinstance(reward, Reward) else reward.detail


def test_a_timed_out_agent_is_stopped_with_its_children_and_still_graded(bench, sandbox):
    bench.task(
        settings="[agent]\ntimeout_sec = 1",
        solve="touch done; sh -c 'while :; do echo >>done; sleep 0.01; done' | cat",
        check="before=$(wc -c <done); sleep 0.3; test $before = $(wc -c <done)",
    )
    trial = bench.trial()
    assert_passes(trial)
    assert trial["agent_timed_out"]


def test_a_timed_out_agent_leaves_what_it_has_detached(bench, sandbox):
    starts = ["setsid ./a 60 &", "nohup ./b 60 &", "(./c 60 &)", "./d 60 &", "./front 60"]
    alive = "cat /proc/[0-9]*/comm | grep -x '[a-d]\\|front' | sort | xargs"
    bench.task(
        settings="[agent]\ntimeout_sec = 1",
        solve="\n".join(["for name in a b c d front; do cp /bin/sleep $name; done", *starts]),
        check=f"{alive}; test \"$({alive})\" = 'a b c d'",
    )
    assert_passes(bench.trial())


def test_a_timed_out_verifier_gives_no_score_until_the_limit_is_scaled(bench):
    bench.task(settings="[verifier]\ntimeout_sec = 0.5", test_sh=script(f"echo 1 >{REWARD}; sleep 1"))
    trial = bench.trial()
    assert (trial["status"], trial["reward"], trial["cause_kind"]) == ("unscored", None, "time-limit")
    assert_passes(bench.trial("--timeout-multiplier", "60"))


@pytest.mark.parametrize(
    ("status", "check", "kind", "quote"),
    [
        (404, DOWNLOADING, "not-found", "error: 404"),
        (503, DOWNLOADING, "network", "error: 503"),
        (404, "pip download -i http://mirror.test --trusted-host mirror.test tool==9", "package-gone", "tool==9"),
        (200, "pip download --retries 1 -i http://127.0.0.1:9 tool", "network", "Connection refused"),
        (200, "uvx pytest", "missing-tool", "uvx: command not found"),
        (200, "head -c 100M /dev/zero >/dev/shm/fill", "disk", "No space left"),
    ],
)
def test_a_zero_from_a_verifier_that_could_not_set_up_is_unscored(bench, status, check, kind, quote):
    bench.task(check=check)
    with web_server(lambda _: (status, b"")) as (port, _):
        bench.env["http_proxy"] = f"http://127.0.0.1:{port}"
        trial = bench.trial()
    assert (trial["status"], trial["reward"], trial["cause_kind"]) == ("unscored", None, kind)
    assert quote in trial["cause"]


def test_a_passing_download_failure_is_retried(bench):
    bench.task(check=DOWNLOADING)
    answers = iter([(503, b""), (200, TOOL)])
    with web_server(lambda _: next(answers)) as (port, _):
        bench.env["http_proxy"] = f"http://127.0.0.1:{port}"
        trial = bench.trial()
    assert_passes(trial)
    assert "tried again" in trial["notes"][0]


def test_a_failing_reference_scores_0_where_the_verifier_works(bench):
    complaint = "echo 'E: Failed to fetch http://mirror.test/a Temporary failure resolving mirror.test'"
    bench.task("broke-the-tools", solve="rm /usr/bin/python3", pytest=PYTEST)
    bench.task("silent", solve="true")
    bench.task("own-service-is-down", solve="true", check="curl -sSf http://localhost:8000/")
    bench.task("tests-ran", solve="true", pytest=PYTEST, test_sh=verifier(f"{complaint}; python3 -m pytest /tests"))
    trials = bench.trials()
    assert {name: (trial["status"], trial["reward"]) for name, trial in trials.items()} == dict.fromkeys(
        trials, ("scored", 0)
    )


def test_an_entrypoint_that_ends_is_no_attempt(bench, sandbox):
    bench.task(dockerfile='ENTRYPOINT ["sh", "-c", "echo no licence; exit 7"]')
    trial = bench.trial()
    assert (trial["status"], "no licence" in trial["cause"]) == ("errored", True)


def test_an_agent_that_signals_everything_is_still_graded(bench, sandbox):
    signals = "for signal in INT TERM HUP KILL; do kill -$signal 1; done; kill -INT 0; kill -9 -1"
    bench.task(solve=f"touch done; trap : INT; {signals}; exit 3")
    for rules in ("plain", "guarded"):
        trial = bench.trial("--rules", rules)
        assert_passes(trial)
        assert trial["agent_exit_code"] == 3


def test_file_names_that_are_not_text_harm_nothing(bench, sandbox):
    odd = "$(printf '\\377')"
    bench.task(solve=f"touch done /logs/agent/{odd}; mkdir {odd}; touch {odd}/sitecustomize.py")
    assert_passes(bench.trial())
