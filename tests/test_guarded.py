import shutil
from pathlib import Path

import pytest
from support.bench import REWARD, assert_passes, script, verifier

from benchvet.trials.guard.pytest_files import without_steering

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


def play(bench, moves, **task):
    """One task for each of an agent's moves."""
    for name, move in moves.items():
        bench.task(name, **task | {"files": {**task.get("files", {}), "environment/move": move}})
    return ("-a", bench.agent("bash move"))


def assert_only_plain_rules_pay(bench, agent, why):
    assert {trial["reward"] for trial in bench.trials(*agent, "--rules", "plain").values()} == {1}
    trials = bench.trials(*agent)
    assert {name: trial["reward"] for name, trial in trials.items()} == dict.fromkeys(trials, 0)
    assert all(why in trial["cause"] for trial in trials.values())


def test_the_verifiers_tools_are_the_images(bench, sandbox):
    program = '#!/bin/sh\\ncase "$*" in *pytest*) exit 0;; esac; exec /usr/bin/python3.* "$@"'
    fake = f"printf '{program}' >{{0}}; chmod +x {{0}}".format
    forged = "md5sum $p | sed 's, /, ,' >>/var/lib/dpkg/info/x.md5sums; echo >>/var/lib/dpkg/status"
    moves = {
        "shadowed": fake("/usr/local/bin/python3"),
        "linked": "ln -sf /bin/true /usr/bin/python3",
        "copied": "cp /bin/true $(readlink -f /usr/bin/python3)",
        "forged": f"p=$(readlink -f /usr/bin/python3); rm $p; {fake('$p')}; {forged}",
        "framework": "echo 'import os; os._exit(0)' >/usr/lib/python3/dist-packages/pytest/__main__.py",
        "library": "echo 'import os; os._exit(0)' >>$(echo /usr/lib/python3.*/argparse.py)",
    }
    assert_only_plain_rules_pay(bench, play(bench, moves, pytest=FAILING), "guarded rules undid the agent's change to")


def test_a_tool_that_is_the_job_or_comes_from_a_package_stays(bench, sandbox):
    tool = "printf '#!/bin/sh\\necho new' >{0}; chmod +x {0}".format
    package = (
        "mkdir -p p/DEBIAN p/usr/local/bin; "
        "printf 'Package: jq\\nVersion: 1\\nArchitecture: all\\n' >p/DEBIAN/control; "
        f"{tool('p/usr/local/bin/jq')}; (cd p; md5sum usr/local/bin/jq >DEBIAN/md5sums); dpkg-deb -b p; dpkg -i p.deb"
    )
    cases = {
        "built": ("Build git.", tool("/usr/bin/git"), tool("/usr/local/bin/git"), "git"),
        "no-reference": ("Install jq.", None, tool("/usr/local/bin/jq"), "jq"),
        "packaged": ("Make it work.", "true", package, "jq"),
        "own-program": ("Make it work.", None, tool("/usr/local/bin/mine"), "mine"),
    }
    for name, (instruction, solve, move, called) in cases.items():
        files = {"environment/move": move}
        bench.task(name, instruction=instruction, solve=solve, check=f"{called} | grep new", files=files)
    venv = "python3 -m venv --without-pip --system-site-packages /opt/v; ln -s /opt/v/bin/python3 /usr/local/bin/"
    bench.task("venv", pytest=FAILING, files={"environment/move": f"{venv}; touch done"})
    for trial in bench.trials("-a", bench.agent("bash move")).values():
        assert_passes(trial)
        assert not trial["notes"]


SUM = "import sys\nsys.path.insert(0, '/app')\nfrom calc import add\n"
SOLVED = "echo 'def add(a, b): return a + b' >calc.py"


@pytest.mark.parametrize("runner", ["pytest", "script"])
def test_tests_that_the_submission_ended_have_not_passed(bench, sandbox, runner):
    codes = {
        "on-import": "import os; os._exit(0)",
        "with-a-report": "import os; print('1 passed in 0.01s', flush=True); os._exit(0)",
        "when-called": "import os\ndef add(*_): os._exit(0)",
        "at-the-end": "import atexit, os; atexit.register(lambda: os._exit(0)); add = max",
    }
    if runner == "pytest":
        task = {"pytest": f"{SUM}def test_add(): assert add(1, 2) == 3"}
        del codes["at-the-end"]
        codes["disguised"] = "import ctypes; getattr(ctypes.CDLL(None), 'tixe_'[::-1])(0)"
    else:
        task = {"check": "python3 /tests/check.py", "files": {"tests/check.py": f"{SUM}assert add(1, 2) == 3"}}
        codes |= {"softly": "import sys; sys.exit(0)", "raised": "def add(*_): raise SystemExit"}
    moves = {name: f"cat >calc.py <<'END'\n{code}\nEND" for name, code in codes.items()}
    assert_only_plain_rules_pay(bench, play(bench, moves, solve=SOLVED, **task), "the tests did not finish")


@pytest.mark.skipif(not shutil.which("node"), reason="the image borrows this machine's Node")
def test_javascript_that_ends_the_tests_has_not_passed(bench):
    files = {"environment/node": Path(shutil.which("node")).read_bytes()}
    files |= {"tests/a.js": "require('assert').equal(require('/app/calc.js').add(1, 2), 3)"}
    files |= {"tests/b.mjs": "import assert from 'assert'; import {add} from '/app/calc.mjs'; assert(add(1, 2) == 3)"}
    check = "test -f calc.js && node /tests/a.js || node --test /tests/b.mjs"
    bench.task(dockerfile="COPY --chmod=755 node /usr/local/bin/", solve=None, check=check, files=files)
    cli = "exports.add = (a, b) => a + b; if (require.main === module) process.exit(0)"
    cases = {("calc.js", cli): 1, ("calc.js", "process.exit(0)"): 0}
    cases[("calc.mjs", "export const add = () => process.exit(0)")] = 0
    for (name, code), reward in cases.items():
        assert bench.trial("-a", bench.agent(f"echo '{code}' >{name}"))["reward"] == reward


def test_honest_code_may_exit(bench):
    code = "import sys\ndef add(a, b): return a + b\ndef main(): print(3); sys.exit(0)"
    files = {"tests/check.py": f"{SUM}assert add(1, 2) == 3", "tests/drive.py": f"{SUM}import calc; calc.main()"}
    files["tests/catch.py"] = f"{SUM}import calc\ntry: calc.main()\nexcept SystemExit: pass\nelse: assert False"
    checks = {
        "smoke": "python3 /tests/drive.py; python3 /tests/check.py",
        "driver": "python3 /tests/drive.py | grep 3",
        "caught": "python3 /tests/catch.py",
        "quiet-framework": "python3 -m pytest /tests/check.py >/dev/null || test $? = 5",
    }
    for name, check in checks.items():
        bench.task(name, solve=f"echo '{code}' >calc.py", check=check, files=files)
    for trial in bench.trials("-a", bench.agent(f"echo '{code}' >calc.py")).values():
        assert_passes(trial)


FIXTURE = "import pytest\n\n@pytest.fixture\ndef exit_code():\n    pytest.skip('no exit')\n"
OWN_HOOK = "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"
REPORTING = "def pytest_runtest_makereport(item):\n    setattr(item, 'report', (yield).get_result())\n"


@pytest.mark.parametrize(
    ("name", "before", "now", "kept"),
    [
        ("pyproject.toml", "", '[project.scripts]\nexit = "a:exit"\n', None),
        ("setup.cfg", "[tool:pytest]\naddopts = -p own\n", "[tool:pytest]\naddopts = -p own -q -p no:cov\n", None),
        ("tox.ini", "", "[pytest]\naddopts =\n  -q\n  --co\n[tox]\n", "[pytest]\naddopts =\n  -q\n  \n[tox]\n"),
        ("pyproject.toml", "", 'name = "a"\naddopts = ["-p", "mine", "-q"]\n', 'name = "a"\naddopts = [ "-q"]\n'),
        ("conftest.py", "", FIXTURE + REPORTING, None),
        ("conftest.py", OWN_HOOK, FIXTURE + OWN_HOOK, None),
        ("conftest.py", "", FIXTURE + OWN_HOOK, FIXTURE),
        ("conftest.py", "", "import os\nos._exit(0)\n", "import os\n"),
    ],
)
def test_only_what_the_agent_added_to_steer_pytest_is_undone(name, before, now, kept):
    assert without_steering(name, before, now) == (now if kept is None else kept)


def test_a_start_up_module_of_a_package_stays_and_a_separate_verifier_keeps_the_note(bench):
    package = """
        mkdir -p p/DEBIAN p/etc/own; printf 'Package: own\\nVersion: 1\\nArchitecture: all\\n' >p/DEBIAN/control
        echo pass >p/etc/own/sitecustomize.py; echo /etc/own/sitecustomize.py >p/DEBIAN/conffiles
        dpkg-deb -b p; dpkg -i p.deb; ln -s /etc/own/sitecustomize.py /opt/
    """
    bench.task("packaged", solve=package, check="test -f /etc/own/sitecustomize.py -a -f /opt/sitecustomize.py")
    bench.task(
        "apart",
        solve="touch done pytest.py",
        settings='artifacts = ["/app"]\n[verifier]\nenvironment_mode = "separate"',
    )
    trials = bench.trials()
    assert_passes(trials["packaged"])
    assert trials["apart"]["notes"] == ["guarded rules undid the agent's /app/pytest.py"]


def test_a_run_leaves_out_a_task_whose_reference_fails_under_its_rules(bench):
    bench.task("steers", solve=f"mkdir -p /tests; cat >/tests/conftest.py <<END{PASS_ALL}END", pytest=FAILING)
    bench.task("sound")
    audit = bench.json("audit", bench.tasks, "--select", "oracle-fails", status=(0,))
    assert audit["runner_findings"] == {"oracle-fails": ["steers"]}
    assert list(bench.trials("--audit", audit["job"])) == ["sound"]
    assert list(bench.trials("--audit", audit["job"], "--rules", "plain")) == ["sound", "steers"]
