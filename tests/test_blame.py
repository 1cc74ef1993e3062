"""Whose fault it is when a verifier gives no verdict."""

import json

import pytest
from support.bench import REWARD, assert_passes, script, verifier
from support.servers import web_server
from support.stored import stored_run, trial

from benchvet import api

COMPLAINT = "echo 'E: Failed to fetch http://mirror.test/a Temporary failure resolving mirror.test'"
ERREXIT = script(f"set -e; test -f done; echo 1 >{REWARD}")


def endings(trials):
    return {name: (each["status"], each["reward"]) for name, each in trials.items()}


def test_zeros_that_are_the_agents_own_count(bench, sandbox):
    agent = f"""
        case $(cat case) in
          tools) rm /usr/bin/python3 ;;
          outage) echo "{COMPLAINT}; false" >answer ;;
          shells) rm /bin/sh /bin/bash ;;
          everything) rm -rf /usr /etc ;;
          users) : >/etc/passwd ;;
          entrypoint) kill 1; sleep 5 ;;
        esac
    """
    stoppable = 'ENTRYPOINT ["bash", "-c", "trap exit TERM; \\"$@\\" & wait", "--"]\nCOPY case .'
    tasks = {
        "tools": {"pytest": "def test_done(): open('/app/done')"},
        "outage": {"solve": "touch answer", "check": "test -f answer; sh answer"},
        "shells": {},
        "everything": {},
        "users": {"settings": '[verifier]\nuser = "nobody"'},
        "entrypoint": {"dockerfile": stoppable},
        "missing-page": {"check": "test -f done || { echo 'npm error 404 Not Found'; false; }"},
        "garbled": {"test_sh": script(f"test -f done && echo 1 >{REWARD} || echo nan >{REWARD}")},
        "was-to-install-it": {"instruction": "Install jq.", "solve": None, "check": "jq --version"},
    }
    for name, settings in tasks.items():
        bench.task(name, files={"environment/case": name}, **settings)
    trials = bench.trials("-a", bench.agent(agent))
    assert endings(trials) == dict.fromkeys(tasks, ("scored", 0))
    assert "the agent caused this" in trials["tools"]["cause"]


def test_a_step_that_the_agent_keeps_from_starting_scores_nothing(bench):
    files = {"steps/b/workdir/setup.sh": script("test -d kept"), "environment/kept/a": ""}
    files |= {f"steps/{name}/instruction.md": "Do it." for name in "ab"}
    bench.task(settings='[[steps]]\nname = "a"\n[[steps]]\nname = "b"', files=files)
    assert bench.trial("-a", bench.agent("touch done; rm -r kept"))["reward"] == 0.5


def test_trouble_that_the_reference_meets_too_is_not_the_agents(bench):
    bench.task("hangs", settings="[verifier]\ntimeout_sec = 0.5", check="test -f done; sleep 9")
    bench.task("downloads-late", check="test -f done; curl -sSf http://mirror.test/tool")
    with web_server(lambda _: (503, b"")) as (port, _):
        bench.env["http_proxy"] = f"http://127.0.0.1:{port}"
        trials = bench.trials("-a", bench.agent("touch done"))
    assert endings(trials) == dict.fromkeys(trials, ("unscored", None))


def test_a_passing_fault_is_met_by_grading_the_untouched_end_state_again(bench, sandbox):
    once = "set -e; mkdir graded; curl -sf http://mirror.test/ >/dev/null; test -f done"
    bench.task(test_sh=script(f"{once}; echo 1 >{REWARD}"))
    answers = iter([(503, b"")])
    with web_server(lambda _: next(answers, (200, b""))) as (port, _):
        bench.env["http_proxy"] = f"http://127.0.0.1:{port}"
        graded = bench.trial("-a", bench.agent("touch done"))
    assert_passes(graded)
    assert "tried again" in graded["notes"][0]


def test_with_no_reference_the_untouched_image_or_another_trial_decides(bench):
    bench.task(
        "untouched", solve=None, settings="[verifier]\ntimeout_sec = 1", check="test ! -f wrong || sleep 9; ls done"
    )
    bench.task("other-trial", solve=None, test_sh=ERREXIT)
    wrong = bench.json("run", bench.tasks, "-a", bench.agent("touch wrong"))
    assert [(each["status"], each["reward"]) for each in wrong["trials"]] == [("unscored", None), ("scored", 0)]
    right = bench.json("run", bench.tasks, "-a", bench.agent("touch done"))
    assert [each["reward"] for each in bench.json("results", wrong["job"], right["job"])["trials"]] == [0, 0, 1, 1]


def test_the_mean_of_several_keys_needs_a_reference_that_earns_them_all(bench):
    def writes(keys):
        return script(f'a=$(ls done | wc -l); echo "{{{keys}}}" | tr "\'" \'"\' >/logs/verifier/reward.json')

    bench.task("all-good", test_sh=writes("'a': $a, 'b': 1"))
    bench.task("errors", test_sh=writes("'a': $a, 'errors': $((1 - a))"))
    assert endings(bench.trials("-a", "nop")) == {"all-good": ("scored", 0.5), "errors": ("unscored", None)}
    assert endings(bench.trials()) == {"all-good": ("scored", 1), "errors": ("unscored", None)}
    chosen = bench.json("run", bench.tasks, "--reward-key", "a")
    assert [each["reward"] for each in chosen["trials"]] == [1, 1]
    assert "mean by key: a 1.000, b 1.000, errors 0.000" in bench.call("results", chosen["job"]).stdout


def test_an_audit_finds_a_verifier_that_writes_no_reward(bench):
    about = {"instruction": "Write 7 to /app/n.txt.", "solve": "echo 7 >n.txt"}
    bench.task("errexit", **about, test_sh=script(f"set -e; grep -x 7 n.txt; echo 1 >{REWARD}"))
    raises = f"test -f n.txt || {{ echo 0 >{REWARD}; exit; }}; n=$(python3 -c \"print(int('$(cat n.txt)'))\") || exit"
    bench.task("raises", **about, test_sh=script(f"{raises}; echo $((n == 7)) >{REWARD}"))
    bench.task("sound", **about, test_sh=verifier("grep -x 7 n.txt"))
    audits = bench.audits("--select", "missing-reward")
    assert {name: [(f["code"], f["evidence"]) for f in each["findings"]] for name, each in audits.items()} == {
        "errexit": [("missing-reward", "proven")],
        "raises": [("missing-reward", "proven")],
        "sound": [],
    }


def harbor_job(folder, trials):
    for number, (task, agent, rewards, error, log) in enumerate(trials):
        (logs := folder / f"{task}__{number:02}/verifier").mkdir(parents=True)
        (logs / "test-stdout.txt").write_text(log)
        result = {"trial_name": f"{task}__{number:02}", "task_name": task, "agent_info": {"name": agent}}
        result |= {"verifier_result": rewards and {"rewards": rewards}, "reward_valid": not error}
        (logs.parent / "result.json").write_text(
            json.dumps(result | {"exception_info": error and {"exception_type": error}})
        )
    return folder


def test_another_runners_trials_are_each_others_controls(tmp_path):
    outage = "E: Failed to fetch http://mirror.test/a Temporary failure resolving mirror.test"
    cases = [
        (("a", "agent", {"reward": 1}, None, ""), 1),
        (("a", "agent", None, "VerifierTimeoutError", ""), 0),
        (("a", "agent", None, "RewardFileNotFoundError", ""), 0),
        (("a", "agent", {"reward": 0}, None, "sh: 1: node: not found"), 0),
        (("a", "agent", {"reward": 0}, None, outage), None),
        (("a", "agent", None, "ContextWindowExceededError", ""), 0),
        (("b", "agent", None, "VerifierTimeoutError", ""), None),
        (("c", "oracle", {"x": 1, "y": 1}, None, ""), 1),
        (("c", "agent", {"x": 1, "y": 0}, None, ""), 0.5),
        (("d", "agent", {"x": 1, "y": 0}, None, ""), None),
    ]
    job = harbor_job(tmp_path, [each for each, _ in cases])
    assert [each.reward for each in api.results(job).trials] == [reward for _, reward in cases]
    assert api.results(job, reward_key="x").trials[-1].reward == 1


@pytest.mark.parametrize("kind", ["markdown", "html", "tsv", "terminal"])
def test_every_format_shows_the_rate_with_the_left_out_trials_as_failures(bench, kind):
    job = stored_run(bench.folder, [trial("a", 1), *(trial(name, None) for name in "bcd")])
    text = bench.call("results", job).stdout if kind == "terminal" else api.report(job, format=kind).read_text()
    assert ("\t1.0\t0.25\n" if kind == "tsv" else "as failures: 25.0% of 4 tasks") in text
