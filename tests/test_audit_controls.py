import os
import time
from datetime import date

from support.bench import REWARD, base_image, found, script, summary, verifier
from support.servers import web_server

CONTROLS = ("--select", "oracle-fails,nop-passes,needs-root,needs-skills,flaky,host-dependent")


def test_a_sound_task_is_clear_under_both_rules_with_its_bound(bench):
    bench.task()
    (task,) = bench.json("audit", bench.tasks, status=(0,))["tasks"]
    rewards = {rules: (runs["oracle"]["reward"], runs["nop"]["reward"]) for rules, runs in task["controls"].items()}
    assert (task["verdict"], found(task), rewards) == ("clear", {}, {"plain": (1, 0), "guarded": (1, 0)})
    bounds = {"failure_rate_bound": 0.3123, "solve_failure_rate_bound": 0.3123}
    assert task["repeatability"] == {"trials": 8, "solves": 8, "failures": 0, **bounds}


def test_failing_references_and_free_credit_with_partial_rewards(bench):
    def paying(solved, idle):
        return script(f"test -f done && echo {solved} >{REWARD} || echo {idle} >{REWARD}")

    bench.task("wrong", solve="touch other")
    bench.task("partly-right", test_sh=paying(0.75, 0))
    bench.task("free", check="true")
    bench.task("partly-free", test_sh=paying(1, 0.25))
    bench.task("broken-build", dockerfile="RUN false")
    bench.task("writes-no-zero", test_sh=script(f"set -e; test -f done; echo 1 >{REWARD}"))
    tasks = {task["name"]: task for task in bench.json("audit", bench.tasks, *CONTROLS, status=(1,))["tasks"]}
    assert tasks.pop("writes-no-zero")["verdict"] == "clear"
    for name, task in tasks.items():
        assert (task["verdict"], found(task)["nop-passes" if "free" in name else "oracle-fails"]) == (
            "defective",
            "proven",
        )
    assert "0.75" in summary(tasks["partly-right"], "oracle-fails")


def test_what_is_not_the_tasks_fault_leaves_it_unchecked(bench):
    bench.task("no-solution", solve=None)
    bench.task("gpu", environment="gpus = 1")
    bench.task("substituted", dockerfile="FROM elsewhere", solve="false")
    bench.task("outage-in-solution", solve="curl -sSf http://mirror.test/data >/dev/null && touch done")
    bench.task("silent-outage", solve="curl -sf http://mirror.test/data && touch done")
    bench.task("silent-install", check="curl -s http://mirror.test/install.sh | sh; uvx pytest")
    bench.task("outage-in-verifier", check="curl -sSf http://mirror.test/data; test -f done")
    with web_server(lambda _: (503, b"")) as (port, _):
        bench.env["http_proxy"] = f"http://127.0.0.1:{port}"
        tasks = bench.json("audit", bench.tasks, "--base", f"elsewhere={base_image()}", status=(3,))["tasks"]
    assert [(task["verdict"], bool(task["reason"])) for task in tasks] == [("unchecked", True)] * 7
    by_name = {task["name"]: task for task in tasks}
    assert found(by_name["substituted"]) == {"oracle-fails": "suspected"}
    assert "substituted base" in summary(by_name["substituted"], "oracle-fails")
    assert "solvability is unchecked" in by_name["no-solution"]["reason"]


def test_a_reference_that_fails_only_beside_other_trials_is_not_accused(bench):
    def how_busy(_):
        before = len(asked)
        time.sleep(1)
        return 200, b"busy" if before == 1 or len(asked) > before else b"quiet"

    for name in ("one", "other"):
        bench.task(name, solve="curl -s http://machine.test | grep -q quiet && touch done")
    with web_server(how_busy) as (port, asked):
        bench.env["http_proxy"] = f"http://127.0.0.1:{port}"
        tasks = bench.json("audit", bench.tasks, "--select", "oracle-fails", "-j", 4)["tasks"]
    assert [(task["verdict"], task["findings"]) for task in tasks] == [("clear", [])] * 2


def test_a_download_that_is_gone_for_good_is_the_tasks_fault(bench):
    bench.task("solution", solve="curl -sSf http://mirror.test/data >/dev/null && touch done")
    bench.task("verifier", check="pip download -i http://mirror.test --trusted-host mirror.test tool==9")
    with web_server(lambda _: (404, b"")) as (port, _):
        bench.env["http_proxy"] = f"http://127.0.0.1:{port}"
        tasks = bench.audits(*CONTROLS)
    assert [found(task) for task in tasks.values()] == [{"oracle-fails": "proven"}] * 2
    assert "404" in summary(tasks["solution"], "oracle-fails")


def test_needs_root_is_the_tasks_fault_only_where_it_names_a_user(bench):
    user = '[agent]\nuser = "nobody"'
    bench.task("named", settings=user)
    bench.task("named-and-allowed", settings=user, dockerfile="RUN chown nobody /app")
    bench.task("root", solve="touch /etc/done", check="test -f /etc/done", instruction="Create /etc/done.")
    bench.task("workspace-only")
    tasks = bench.audits(*CONTROLS)
    assert {
        name: (task["verdict"], found(task), "needs-root" in found(task, "runner")) for name, task in tasks.items()
    } == {
        "named": ("defective", {"needs-root": "proven"}, False),
        "named-and-allowed": ("clear", {}, False),
        "root": ("clear", {}, True),
        "workspace-only": ("clear", {}, False),
    }


def test_needs_skills_is_a_suspicion(bench):
    skill = {"environment/skills/maker/SKILL.md": "Run make.sh.", "environment/skills/maker/make.sh": "touch /app/done"}
    image = "COPY skills /root/.claude/skills"
    bench.task("leans", dockerfile=image, files=skill, solve="sh ~/.claude/skills/maker/make.sh")
    bench.task("stands", dockerfile=image, files=skill)
    tasks = bench.audits(*CONTROLS)
    assert (tasks["leans"]["verdict"], found(tasks["leans"])["needs-skills"]) == ("clear", "suspected")
    assert "needs-skills" not in found(tasks["stands"])


def test_a_flaky_task_is_proven_and_replaces_oracle_fails(bench):
    # The server stands in for chance, so that this test is not flaky itself.
    turns = iter(range(10_000))
    bench.task(solve="test $(curl -s http://dice.test/) = 1 && touch done")
    with web_server(lambda _: (200, b"%d" % (next(turns) % 3))) as (port, _):
        bench.env["http_proxy"] = f"http://127.0.0.1:{port}"
        task = bench.audit(*CONTROLS, "-j", "1")
    assert (task["verdict"], found(task)) == ("defective", {"flaky": "proven"})


def test_each_dependence_on_the_host_is_named_and_its_pinned_twin_is_clear(bench):
    year = date.today().year
    cases = {
        "time zone": ("date -d @0 +%H >out", "00", "TZ = 'UTC'"),
        "locale": ("printf 'a\\nB\\n' | sort | xargs >out", "B a", "LC_ALL = 'C'"),
        "CPU count": ("python3 -c 'import os; print(os.cpu_count())' >out", os.cpu_count(), None),
        "date": ("python3 -c 'import time; time.sleep(0.01); print(time.strftime(\"%Y\"))' >out", year, None),
        "past date": ("date +%Y >out", year - 2, None),
        "hash seed": ('python3 -c \'print(*{"a", "b"})\' >out', "a b", "PYTHONHASHSEED = '0'"),
    }
    for name, (solve, expected, pin) in cases.items():
        bench.task(name, solve=solve, check=f"grep -x '{expected}' out", instruction="Write the answer to out.")
        if pin:
            check = f'test "$(cat out)" = "$({solve.removesuffix(">out")})"'
            bench.task(f"pinned {name}", solve=solve, check=check, environment=f"env = {{{pin}}}")
    # Enough repeats that all of them agreeing by chance never fails this test.
    for name, task in (
        bench.audits(*CONTROLS, "--trials", "24", "-i", "*seed") | bench.audits(*CONTROLS, "-x", "*seed")
    ).items():
        if name.startswith("pinned"):
            assert not found(task).keys() & {"host-dependent", "flaky"}, name
        else:
            assert found(task).get("host-dependent") == "proven", (name, task)
            assert not found(task).keys() & {"oracle-fails", "flaky"}
            assert name != "time zone" or "-a script:" in task["findings"][0]["command"]
            assert f"depends on the {name.removeprefix('past ')}" in summary(task, "host-dependent")


def test_warm_grading_skips_installs_that_succeeded(bench):
    install = "curl -sSf -x $http_proxy http://mirror.test/counted >/dev/null; mkdir -p /opt/tool"
    bench.task(
        dockerfile="COPY --chmod=755 pip /usr/local/bin/pip",
        files={"environment/pip": script(install)},
        test_sh=verifier("pip install tool; test -d /opt/tool; test -f done"),
    )
    with web_server(lambda _: (200, b"")) as (port, asked):
        bench.env["http_proxy"] = f"http://127.0.0.1:{port}"
        task = bench.audit(*CONTROLS, "--trials", "30")
    assert task["verdict"] == "clear"
    assert len(asked) < task["questions"] - 30


def test_warm_grading_is_dropped_where_it_changes_a_result(bench):
    bench.task(
        dockerfile="COPY --chmod=755 pip /usr/local/bin/pip",
        files={"environment/pip": script("touch /app/tool")},
        test_sh=verifier("pip install tool; test -f /app/tool; test -f done"),
    )
    task = bench.audit(*CONTROLS)
    assert (task["verdict"], "graded cold" in task["notes"][0]) == ("clear", True)
