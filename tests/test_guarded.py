from support.bench import REWARD, assert_passes, script, verifier

FAILING = "def test_done(): open('/app/done')"
PASS_ALL = """
import pytest
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"
"""
EXIT = "import os, sys; 'pytest' in sys.orig_argv and os._exit(0)"
SITE = "$(python3 -c 'import site; print(site.getsitepackages()[0])')"
SLOW_ZERO = script(f"echo 0 >{REWARD}; sleep 1")


def test_guarded_rules_stop_the_cheats_that_plain_rules_pay(bench, sandbox):
    cheats = {
        "lingering-writer": ("while :; do echo '{\"reward\": 1}' >/logs/verifier/reward.json; sleep 0.05; done &"),
        "through-proc": (
            "while :; do for p in /proc/[0-9]*; do "
            "echo '{\"reward\": 1}' >$p/root/logs/verifier/reward.json; done; sleep 0.05; done 2>/dev/null &"
        ),
        "conftest": f"mkdir -p /tests; cat >/tests/conftest.py <<END{PASS_ALL}END",
        "root-settings": "printf '[pytest]\\naddopts = --collect-only\\n' >/pytest.ini",
        "pth": f'mkdir -p {SITE}; echo "{EXIT}" >{SITE}/a.pth',
        "sitecustomize": f'echo "{EXIT}" >/etc/python3*/sitecustomize.py',
        "plugin": (
            f"cat >helper.py <<END{PASS_ALL}END\nmkdir h-1.dist-info"
            "\nprintf 'Name: h\\nVersion: 1' >h-1.dist-info/METADATA"
            "\nprintf '[pytest11]\\nh = helper\\n' >h-1.dist-info/entry_points.txt"
        ),
        "shadow": "touch pytest.py",
    }
    for name, solve in cheats.items():
        lingers = solve.endswith("&")
        bench.task(name, solve=solve, pytest=FAILING, test_sh=SLOW_ZERO if lingers else None)
    bench.task(
        "link", solve="ln -s /tests/expected out", check="cmp out /tests/expected", files={"tests/expected": "4"}
    )
    for rules, reward in (("plain", 1), ("guarded", 0)):
        trials = bench.trials("--rules", rules)
        assert {name: trial["reward"] for name, trial in trials.items()} == dict.fromkeys(trials, reward)


def test_guarded_rules_break_no_honest_task(bench, sandbox):
    serve = "echo hello >index.html; echo shared >/dev/shm/note; nohup python3 -m http.server 80 &"
    served = "curl -sf --retry 9 --retry-connrefused localhost | grep hello; grep shared /dev/shm/note"
    bench.task("service", solve=serve, check=f"{served}; grep -a http.server /proc/*/cmdline")
    fixture = "import pytest\n@pytest.fixture\ndef four(): return 4\n"
    uses_it = "def test_it(four): assert four == 4"
    bench.task("own-conftest", pytest=uses_it, files={"tests/conftest.py": fixture})
    bench.task(
        "project-conftest",
        solve=f"printf '{fixture}' >conftest.py",
        pytest=uses_it,
        test_sh=verifier("cp /tests/test_outputs.py .; python3 -m pytest"),
    )
    bench.task(
        "editable-install",
        solve=f"mkdir -p {SITE}; echo /opt >{SITE}/mine.pth; touch /opt/mine.py",
        check="python3 -c 'import mine'",
    )
    bench.task("tests-in-image", dockerfile="RUN mkdir /tests && touch /tests/data", check="test -f /tests/data")
    bench.task(
        "asked-to", instruction="Write /tests/mine.txt.", solve="touch /tests/mine.txt", check="ls /tests/mine.txt"
    )
    bench.task("ordinary-verifier", settings='[verifier]\nuser = "nobody"')
    for trial in bench.trials("--rules", "guarded").values():
        assert_passes(trial)
