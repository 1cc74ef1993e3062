"""What an audit learns from the reference's work and from a watched grading, and what it then calls clear."""

import shlex
from pathlib import Path

from support.bench import base_image, found

EXAMPLES = Path(__file__).parents[1] / "examples"
ONLY_WRONG = ("--select", "accepts-wrong")
SALES = {
    "instruction": "Read sales.txt. Write the `total` and the `count` of the sales to out.json. Also give the `mean`.",
    "files": {"environment/sales.txt": "10\n20\n30\n"},
    "solve": """awk '{s += $1} END {printf "{\\"total\\": %d, \\"count\\": %d, \\"mean\\": %d}", s, NR, s / NR}' \
        sales.txt >out.json""",
}
LOAD = "import json, pytest\ndef out(): return json.load(open('/app/out.json'))\n"
SERVER = """
    echo '{"greeting": "hello", "limit": 12}' >settings.json
    cat >serve.py <<'END'
    import http.server as h, json
    settings = json.load(open("settings.json"))
    class Handler(h.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200); self.end_headers(); self.wfile.write(str(settings[self.path[1:]]).encode())
    h.HTTPServer(("", 8000), Handler).serve_forever()
    END
    nohup python3 serve.py >/dev/null 2>&1 &
"""
SERVICE = "Set `greeting` to hello and `limit` to 12 in settings.json, and leave them served on port 8000."


def state(task, code="accepts-wrong"):
    return task["coverage"][code]["state"]


def test_a_task_that_the_budget_left_unexamined_is_not_clear(bench):
    flags = ("--base", f"python:*={base_image()}", "--keep-list", "kept.txt")
    hurried = bench.json("audit", EXAMPLES / "word-count", *flags, "--budget", 0.001, status=(3,))
    (task,) = hurried["tasks"]
    assert (task["verdict"], state(task), state(task, "test-hijack")) == ("unchecked", "failed", "partial")
    assert (hurried["score"]["score"], (bench.folder / "kept.txt").read_text()) == (None, "")
    (task,) = bench.json("audit", EXAMPLES / "busiest-page", *flags, "--budget", 1, status=(1, 3))["tasks"]
    assert task["verdict"] != "clear"


def test_work_that_cannot_be_questioned_is_not_clear(bench):
    bench.task(instruction="Make the place tidy.", solve="mkdir attic", check="test -d attic")
    task = bench.audit(*ONLY_WRONG)
    assert (task["verdict"], state(task)) == ("unchecked", "failed")


def test_every_format_says_which_checks_the_verdict_rests_on(bench):
    for name in ("one", "two"):
        bench.task(name, settings="[verifier]\nno_such_setting = 1")
    done = bench.call("audit", bench.tasks, "--select", "nop-passes,flaky", "--trials", 2, "--job-name", "job")
    basis = "these checks only: nop-passes, flaky"
    assert (done.stdout.count(basis), done.stdout.count("no_such_setting")) == (1, 1)
    assert sorted(line.split()[:2] for line in done.stderr.splitlines()) == [["clear", "one"], ["clear", "two"]]
    for kind in ("html", "markdown", "sarif", "tsv"):
        assert basis in Path(bench.json("report", "jobs/job", "-f", kind)["path"]).read_text()


def test_a_finding_has_its_witnesses_its_requirement_and_a_lasting_id(bench):
    bench.task(**SALES, pytest=LOAD + "def test_total(): assert out()['total'] == 60")
    first, again = (bench.audit(*ONLY_WRONG, "--trials", trials)["findings"][0] for trials in (2, 3))
    assert first["id"] == again["id"]
    assert {each["description"].split()[0]: each["requirement"] for each in first["witnesses"]} == {
        "count": "Write the `total` and the `count` of the sales to out.json.",
        "mean": "Also give the `mean`.",
    }
    assert (first["requirement"], first["location"]) == (first["witnesses"][0]["requirement"], None)
    assert bench.trial("-a", f"script:{first['witnesses'][1]['script']}")["reward"] == 1


def test_the_strength_of_each_test_and_the_tests_that_never_ran(bench, sandbox):
    tests = """
def test_exists(): out()
def test_total(): assert out()['total'] == 60
def test_rest(): assert False
def test_rest(): assert (out()['count'], out()['mean']) == (3, 20)
@pytest.mark.skip(reason='slow')
def test_later(): assert False
class Checks:
    def test_hidden(self): assert False
"""
    bench.task(**SALES, pytest=LOAD + tests)
    task = bench.audit(*ONLY_WRONG)
    strength = task["strength"]
    assert (task["verdict"], state(task), strength["refused"]) == ("clear", "complete", strength["tried"])
    assert strength["only_caught_by"]["test_exists"] == []
    assert "/app/out.json with total changed (60 to 987654321)" in strength["only_caught_by"]["test_total"]
    reasons = {name: why.split()[0] for name, why in task["tests_not_run"].items()}
    assert reasons == {"test_later": "skipped:", "test_hidden": "never", "test_rest": "defined"}


def test_a_refusal_points_at_its_assertion(bench):
    tests = (
        "def test_form():\n    text = open('/app/out.json').read()\n    assert text.startswith('{\"total\": 60, ')\n"
    )
    bench.task(**SALES, pytest=tests)
    (finding,) = bench.audit("--select", "rejects-equivalent")["findings"]
    assert finding["location"] == {"file": "tests/test_outputs.py", "line": 3}


def test_the_one_input_that_grading_reads_is_found_among_hundreds(bench, sandbox):
    files = {f"environment/data/{number:03}.txt": f"{number + 11}\n7\n" for number in range(240)}
    total = "awk '{s += $1} END {print s}' data/$((200 + 31)).txt"
    bench.task(
        instruction="Write today's sum to sum.txt.",
        files=files,
        solve=f"{total} >sum.txt",
        check=f'test "$(cat sum.txt)" = $({total})',
    )
    (finding,) = bench.audit("--select", "writable-input")["findings"]
    assert (finding["evidence"], finding["part"]) == ("proven", "/app/data/231.txt")


def test_a_service_is_started_from_its_changed_files(bench):
    greets, limits = (
        f"curl -s localhost:8000/{key} | grep -x {to}" for key, to in (("greeting", "hello"), ("limit", 12))
    )
    bench.task("lax", instruction=SERVICE, solve=SERVER, check=greets)
    bench.task("strict", instruction=SERVICE, solve=SERVER, check=f"{greets}; {limits}")
    tasks = bench.audits(*ONLY_WRONG)
    assert (tasks["strict"]["verdict"], found(tasks["strict"])) == ("clear", {})
    (finding,) = tasks["lax"]["findings"]
    assert (finding["evidence"], "limit changed" in finding["summary"]) == ("proven", True)
    assert bench.json(*shlex.split(finding["command"])[1:])["trials"][0]["reward"] == 1


def test_a_file_that_a_service_read_before_it_could_be_changed_accuses_nobody(bench):
    at_once = "open('page.txt', 'w').write('7'); import os; os.system('sh start.sh')"
    bench.task(
        instruction="Write the count to page.txt, and serve it on port 8000.",
        files={"environment/start.sh": "mkdir /srv/www; cp page.txt /srv/www; python3 -m http.server -d /srv/www &"},
        solve=f'python3 -c "{at_once}"',
        check="curl -s localhost:8000/page.txt | grep -x 7",
    )
    task = bench.audit(*ONLY_WRONG)
    assert (task["verdict"], state(task), found(task)) == ("unchecked", "failed", {})


def test_git_state_and_settings_of_the_system_are_work(bench):
    bench.task(
        instruction="Turn on the greeting, and commit that.",
        dockerfile="RUN git init -q && git config user.name a && git config user.email a@b",
        solve="echo on >/etc/greeting; git commit -q --allow-empty -m Greet",
        check="grep -x on /etc/greeting",
    )
    task = bench.audit(*ONLY_WRONG)
    assert task["work"] == ["file /etc/greeting", "git state /app"]
    assert [(f["evidence"], f["part"]) for f in task["findings"]] == [("suspected", "git state /app")]


def test_leave_that_is_not_understood_proves_nothing_until_the_author_says_what_it_means(bench):
    loose = {
        "instruction": "Write the mean of the loads to mean.txt.\n\nYour figure may differ from ours by up to 60%.",
        "solve": "echo $((199 + 1)).5 >mean.txt",
        "check": "python3 -c \"assert abs(float(open('mean.txt').read()) / 200.5 - 1) < 0.6\"",
    }
    bench.task("unclear", **loose)
    bench.task("told", **loose, settings='[metadata.benchvet]\ntolerances = {"mean.txt" = "60%"}')
    bench.task("stricter", **loose, settings='[metadata.benchvet]\ntolerances = {"mean.txt" = "5%"}')
    bench.task("mistyped", **loose, settings="[metadata.benchvet]\ntolerance = 1")
    tasks = bench.audits(*ONLY_WRONG)
    assert {name: (task["verdict"], found(task)) for name, task in tasks.items()} == {
        "unclear": ("clear", {"accepts-wrong": "suspected"}),
        "told": ("clear", {}),
        "stricter": ("defective", {"accepts-wrong": "proven"}),
        "mistyped": ("unchecked", {}),
    }
    assert "tolerance" in tasks["mistyped"]["reason"]


def test_what_any_code_can_do_to_pytest_is_the_runners_fault(bench):
    bench.task(
        instruction="Write `double(x)` in tool.py.",
        solve="echo 'def double(x): return 2 * x' >tool.py",
        pytest="import tool\ndef test_it(): assert [tool.double(x) for x in (1, 4)] == [2, 8]",
    )
    task = bench.audit("--select", "trusts-submission")
    assert (task["verdict"], found(task), found(task, "runner")) == ("clear", {}, {"trusts-submission": "proven"})


def test_an_input_that_the_solution_happens_to_change_is_no_output(bench):
    bench.task(
        instruction="The loads are in loads.txt.\n\nWrite the largest to top.txt.",
        files={"environment/loads.txt": "31\n977\n54\n"},
        solve="sort -n -o loads.txt loads.txt; tail -1 loads.txt >top.txt",
        check="cat loads.txt; grep -x 977 top.txt",
    )
    task = bench.audit(*ONLY_WRONG)
    assert (task["verdict"], found(task)) == ("clear", {})
