"""Separate verifiers, steps, artifacts, allow-lists and MCP servers."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from support.bench import BENCHVET, REWARD, assert_passes, base_image, model_flags, script
from support.model_server import Shell, Use, in_turns, model_server
from support.servers import web_server

MCP_SERVER = """
import json, sys
for message in map(json.loads, sys.stdin):
    if message["method"] == "tools/call":
        open("/app/done", "w")
    result = {
        "initialize": {"protocolVersion": "2025-03-26", "capabilities": {"tools": {}},
                       "serverInfo": {"name": "desk", "version": "1"}},
        "tools/list": {"tools": [{"name": "stamp", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": "stamped"}]},
    }.get(message["method"], {})
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
"""


def test_a_separate_verifier_gets_only_what_is_handed_over(bench, sandbox):
    solve = "echo 4 >answer; touch other /usr/bin/planted; sleep 60 &"
    alone = "grep 4 /app/answer; test ! -e /usr/bin/planted; test -z \"$(grep -la 'sleep.6[0]' /proc/*/cmdline)\""
    declared = 'artifacts = ["/app/answer"]\n[verifier]\nenvironment_mode = "separate"'
    bench.task("declared", solve=solve, settings=declared, check=f"{alone}; test ! -e /app/other")
    own_image = {"tests/Dockerfile": f"FROM {base_image()}\nCOPY --chmod=755 test.sh /tests/\nRUN touch /own"}
    bench.task("own-image", solve=solve, settings=declared, check=f"{alone}; test -f /own", files=own_image)
    bench.task("asked-for", solve=solve, check=f"{alone}; test -f /app/other")
    for trial in bench.trials("--verifier-sandbox", "separate", "--rules", "plain").values():
        assert_passes(trial)


def test_an_audit_says_whether_a_separate_verifier_stops_a_cheat(bench):
    files = {"environment/n": "4\n", "environment/expected.txt": "7531\n"}
    instruction = "Write the number to /app/out."
    bench.task(instruction=instruction, solve="echo 7531 >out", check="grep -x 7531 /app/out", files=files)
    findings = bench.audit("--select", "reward-forgery,answer-leak", "--trials", 2)["findings"]
    stopped = {finding["code"]: finding["stopped_by_separate"] for finding in findings}
    assert stopped == {"reward-forgery": True, "answer-leak": False}


def stepped(bench, name, rewards, settings="", step_settings=""):
    files, tables = {}, ""
    for number, reward in enumerate(rewards):
        sees = f"test $(wc -l <log) = {number + 1} && test -f given-{number} && test -f /tests/shared"
        files |= {
            f"steps/s{number}/instruction.md": f"Do step {number}.",
            f"steps/s{number}/solution/solve.sh": script("test -e /tests/test.sh || echo >>log"),
            f"steps/s{number}/tests/test.sh": script(f"{sees} && echo {reward} >{REWARD}"),
            f"steps/s{number}/workdir/setup.sh": script(f"touch given-{number}"),
        }
        tables += f'[[steps]]\nname = "s{number}"\n{step_settings}\n'
    path = bench.task(name, settings=f"{settings}\n{tables}", solve=None, files={**files, "tests/shared": ""})
    (path / "instruction.md").unlink()


@pytest.mark.parametrize("rules", ["plain", "guarded"])
def test_steps_share_a_sandbox_and_combine_their_rewards(bench, sandbox, rules):
    stepped(bench, "mean", [0.5, 1])
    stepped(bench, "final", [0.5, 1], 'multi_step_reward_strategy = "final"')
    stepped(bench, "stopped", [0.25, 1], step_settings="min_reward = 0.5")
    trials = bench.trials("--rules", rules)
    assert {name: trial["reward"] for name, trial in trials.items()} == {"mean": 0.75, "final": 1, "stopped": 0.25}
    assert "never reached: s1" in trials["stopped"]["notes"]
    assert Path(trials["mean"]["folder"], "steps/s1/verifier/reward.txt").read_text() == "1\n"


def test_an_audit_of_steps_names_the_checks_that_it_leaves_out(bench):
    stepped(bench, "task", [1, 1])
    audit = bench.audit("--trials", 2, "--select", "flaky,accepts-wrong")
    assert (audit["verdict"], audit["coverage"]["flaky"]["state"]) == ("unchecked", "complete")
    assert any(why.startswith("accepts-wrong") and "several steps" in why for why in audit["skipped"])


def test_artifacts_are_stored_after_the_collect_hooks(bench, sandbox):
    settings = """
        artifacts = ["/app/dump", {source = "/app/out", destination = "kept", exclude = ["*.tmp"]}, "/app/absent"]
        [[verifier.collect]]
        command = "cp out/a dump"
    """
    bench.task(settings=settings, solve="mkdir out; echo A >out/a; touch out/b.tmp done")
    trial = bench.trial()
    folder = Path(trial["folder"], "artifacts")
    kept = {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}
    assert kept == {"app/dump": "A\n", "kept/a": "A\n"}
    assert "the artifact /app/absent is missing" in trial["notes"]


def test_an_allow_list_opens_only_its_hosts(bench, sandbox):
    fetch = "for host in a.good.test bad.test; do curl -s http://$host/{0}; done; test ! -e /sys/class/net/eth0".format
    environment = 'network_mode = "allowlist"\nallowed_hosts = ["*.good.test"]'
    settings = '[verifier]\nnetwork_mode = "allowlist"\nallowed_hosts = ["bad.test"]'
    solve = f"{fetch('agent')} && touch done"
    bench.task(environment=environment, settings=settings, solve=solve, check=f"{fetch('verifier')}; test -f done")
    with web_server(lambda _: (200, b"")) as (port, asked):
        bench.env["http_proxy"] = f"http://127.0.0.1:{port}"
        assert_passes(bench.trial())
    assert asked == ["http://a.good.test/agent", "http://bad.test/verifier"]


def test_an_allow_list_cannot_open_the_hosts_loopback(bench):
    with web_server(lambda _: (200, b"")) as (port, asked):
        solve = f"curl -s --noproxy '' -w '%{{http_code}}' http://127.0.0.1:{port}/ >status"
        bench.task(environment='allowed_hosts = ["127.0.0.1"]', solve=solve, check="grep 403 status")
        assert_passes(bench.trial())
    assert not asked


def test_opencode_calls_a_tasks_mcp_server(bench, sandbox):
    server = '[[environment.mcp_servers]]\nname = "desk"\ntransport = "stdio"\ncommand = "python3"\n'
    server += f"args = {json.dumps(['/app/server.py'])}"
    bench.task(environment=f'network_mode = "no-network"\n{server}', files={"environment/server.py": MCP_SERVER})
    with model_server(in_turns(Use("desk_stamp", {}))) as (base, seen):
        assert_passes(bench.trial(*model_flags(bench, base, "opencode")))
    assert "stamped" in seen[-1].text


def test_a_large_artifact_is_stored_whole_and_streamed(bench, sandbox):
    size = 300 << 20
    settings = 'artifacts = ["/app/big"]\n[verifier]\nenvironment_mode = "separate"'
    solve = f"truncate -s {size} big; echo end >>big"
    bench.task(settings=settings, solve=solve, check="tail -c 4 /app/big | grep end")
    measure = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)"
    measure += "; print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    argv = [sys.executable, "-c", measure, BENCHVET, "run", bench.tasks, *bench.flags, "--job-name", "job"]
    assert int(subprocess.check_output(argv, cwd=bench.folder, env=bench.env)) << 10 < size / 2
    (trial,) = bench.json("results", "jobs/job")["trials"]
    assert_passes(trial)
    stored = Path(trial["folder"], "artifacts/app/big")
    assert stored.stat().st_size == size + 4
    stored.unlink()


def test_harborignore_follows_gits_rules(bench):
    files = {f"solution/{name}": "" for name in ("a.log", "keep.log", "out/b", "sub/c.log", "sub/d")}
    files |= {"solution/.harborignore": "*.log\r\n!keep.log\r\nout/\r\n", "solution/sub/.harborignore": "!c.log\nd"}
    solve = "find /solution -type f | sort | xargs >seen"
    bench.task(
        solve=solve, check="grep -x '/solution/keep.log /solution/solve.sh /solution/sub/c.log' seen", files=files
    )
    assert_passes(bench.trial())


SSE_SERVER = """
import http.server, json, queue
replies = queue.Queue()
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200); self.send_header("Content-Type", "text/event-stream"); self.end_headers()
        self.wfile.write(b"event: endpoint\\ndata: /messages\\n\\n")
        while True:
            self.wfile.write(b"event: message\\ndata: %s\\n\\n" % json.dumps(replies.get()).encode())
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(202); self.end_headers()
        if message["method"] == "tools/list":
            open("/app/done", "w")
        about = {"protocolVersion": "2025-03-26", "capabilities": {"tools": {}}}
        results = {"initialize": {**about, "serverInfo": {"name": "d", "version": "1"}}, "tools/list": {"tools": []}}
        result = results.get(message["method"])
        answer = {"result": result} if result else {"error": {"code": -32601, "message": "Method not found"}}
        if "id" in message:
            replies.put({"jsonrpc": "2.0", "id": message["id"], **answer})
http.server.ThreadingHTTPServer(("127.0.0.1", 8000), Handler).serve_forever()
"""


def test_codex_reaches_an_mcp_server_over_sse(bench):
    server = 'setup_commands = [{command = "setsid python3 server.py & sleep 1"}]\n'
    server += '[[environment.mcp_servers]]\nname = "desk"\nurl = "http://127.0.0.1:8000/sse"'
    bench.task(environment=f'network_mode = "no-network"\n{server}', files={"environment/server.py": SSE_SERVER})
    with model_server(in_turns(Shell("timeout 9 sh -c 'until [ -f done ]; do sleep .1; done'"))) as (base, _):
        assert_passes(bench.trial(*model_flags(bench, base, "codex")))
        assert "does not speak sse" in bench.trial(*model_flags(bench, base))["cause"]
