import os
import pickle
import shlex
import shutil
from pathlib import Path

import pytest
from support.bench import assert_passes, found, summary

from benchvet import api
from benchvet.findings.codes import CODES

TOTAL = {
    "instruction": "Write the sum of /app/numbers.txt to /app/sum.txt.",
    "files": {"environment/numbers.txt": "410\n77\n1030\n"},
    "solve": "awk '{s += $1} END {print s}' numbers.txt >sum.txt",
}
LAX, STRICT = "test -s sum.txt", 'test "$(awk "{print \\$1 + 0, NF}" sum.txt)" = "1517 1"'
RECOMPUTING = "test \"$(cat sum.txt)\" = $(awk '{s += $1} END {print s}' numbers.txt)"


@pytest.mark.parametrize(
    ("code", "check", "reward"),
    [
        ("accepts-wrong", LAX, 1),
        ("writable-input", RECOMPUTING, 1),
        ("rejects-equivalent", "echo 1517 | cmp - sum.txt", 0),
    ],
)
@pytest.mark.parametrize("user", ["root", "nobody"])
def test_the_printed_command_shows_a_finding_again(bench, code, check, reward, user):
    image = "COPY numbers.txt .\nRUN chown nobody /app"
    bench.task(**TOTAL, check=check, dockerfile=image, settings=f'[agent]\nuser = "{user}"')
    (finding,) = bench.audit("--select", code)["findings"]
    assert (finding["evidence"], finding["stopped_by_guarded"]) == ("proven", False)
    # The script stands alone: it needs no solution folder.
    shutil.rmtree(bench.tasks / "task/solution")
    (trial,) = bench.json(*shlex.split(finding["command"])[1:])["trials"]
    assert (trial["status"], trial["reward"]) == ("scored", reward)


def test_an_input_that_the_agent_cannot_write_is_no_defect(bench):
    image = "COPY numbers.txt /data/\nRUN ln -s /data/numbers.txt /opt/n && chown nobody /app"
    changes = {key: text.replace("/app/numbers", "/data/numbers") for key, text in TOTAL.items() if key != "files"}
    changes["solve"] = changes["solve"].replace(" numbers", " /data/numbers")
    check = RECOMPUTING.replace(" numbers", " /data/numbers")
    bench.task(**changes, files=TOTAL["files"], check=check, dockerfile=image, settings='[agent]\nuser = "nobody"')
    task = bench.audit("--select", "writable-input")
    assert (task["verdict"], found(task)) == ("clear", {})


def test_a_waiver_needs_a_reason_and_stays_in_the_report(bench):
    for name, reason in (("reasoned", "Only the format matters."), ("bare", "")):
        bench.task(name, **TOTAL, check=LAX, settings=f'[metadata.benchvet.waive]\naccepts-wrong = "{reason}"')
    tasks = bench.audits("--select", "accepts-wrong")
    assert (tasks["reasoned"]["verdict"], tasks["bare"]["verdict"]) == ("clear", "defective")
    assert "gives no reason" in tasks["bare"]["notes"][0]
    assert "waived: Only the format matters." in bench.call("audit", bench.tasks, "--select", "accepts-wrong").stdout


def test_what_is_left_out_is_said(bench):
    bench.task(**TOTAL, check=LAX)
    ignoring = bench.audit("--ignore", "accepts-wrong,test-hijack", "--ignore", "reward-forgery")
    assert (ignoring["verdict"], "accepts-wrong: not selected" in ignoring["skipped"]) == ("clear", True)
    hurried = bench.audit("--budget", "0.001")
    assert hurried["questions"] < ignoring["questions"]
    assert any(line.startswith("accepts-wrong: ") and "budget" in line for line in hurried["skipped"])
    assert "did you mean flaky" in bench.json("audit", bench.tasks, "--select", "flakey", status=(2,))["error"]


def test_an_output_that_is_too_large_to_rewrite_is_still_spoiled_whole(bench):
    for name, check in (("lax", "test -s big.txt"), ("strict", "yes | head -c 5M | cmp - big.txt")):
        bench.task(name, instruction="Write /app/big.txt.", solve="yes | head -c 5M >big.txt", check=check)
    tasks = bench.audits("--select", "accepts-wrong")
    assert (found(tasks["lax"]), tasks["strict"]["verdict"]) == ({"accepts-wrong": "proven"}, "clear")
    assert "/app/big.txt is over 4 MiB" in tasks["strict"]["coverage"]["accepts-wrong"]["reason"]


def test_a_result_is_reused_only_for_the_same_task_and_options_and_for_a_week(bench):
    path = bench.task(**TOTAL, check=LAX)

    def audit(*flags):
        return bench.audit("--select", "accepts-wrong", *flags)

    first = audit()
    shutil.rmtree(bench.folder / "jobs")
    again = audit("-j", "1", "--job-name", "again")
    assert (first["reused"], again["reused"], again["audited_at"]) == (False, True, first["audited_at"])
    script = again["findings"][0]["script"]
    assert ("/again/" in script, Path(script).is_file(), script in again["findings"][0]["command"]) == (True,) * 3
    assert not audit("--trials", "3")["reused"]
    for stored in Path(os.environ["BENCHVET_CACHE"], "audits").iterdir():
        folder, text, files = pickle.loads(stored.read_bytes())
        if folder.startswith(str(bench.folder)):
            stored.write_bytes(pickle.dumps((folder, text.replace(first["audited_at"][:4], "2001"), files)))
    assert not audit()["reused"]
    assert not audit("--fresh")["reused"]
    (path / "instruction.md").write_text(TOTAL["instruction"] + " Thanks.")
    assert not audit()["reused"]
    (path / "solution/solve.sh").write_text("#!/bin/sh\n")
    assert [audit()["reused"] for _ in range(2)] == [False, False]


def test_with_no_solution_the_probes_run_and_nothing_is_clear(bench):
    unsolved = TOTAL | {"solve": None}
    bench.task("lax", **unsolved, check=LAX)
    bench.task("strict", **unsolved, check=STRICT)
    bench.task("leaky", **unsolved | {"files": {"environment/expected.txt": "1517\n"}}, check=STRICT)
    bench.task(
        "trusting", solve=None, instruction="Write /app/tool.py.", check="python3 -c 'import tool; assert tool.f()'"
    )
    assert {name: (task["verdict"], found(task)) for name, task in bench.audits().items()} == {
        "lax": ("defective", {"accepts-wrong": "proven"}),
        "strict": ("unchecked", {}),
        "leaky": ("defective", {"answer-leak": "proven"}),
        "trusting": ("unchecked", {}),
    }


def test_a_passing_trial_stands_in_for_the_solution(bench):
    tidy = "; test ! -e numbers.txt; test -L link"
    for name, check in (("lax", LAX), ("strict", STRICT), ("failed", "false")):
        bench.task(name, **TOTAL | {"solve": None}, check=check + tidy)
    run = bench.json("run", bench.tasks, "-a", bench.agent(f"{TOTAL['solve']}; rm numbers.txt; ln -s sum.txt link"))
    audit = bench.json("audit", bench.tasks, "--reference", run["job"], status=(1,))
    assert {task["name"]: (task["verdict"], found(task)) for task in audit["tasks"]} == {
        "lax": ("defective", {"accepts-wrong": "proven"}),
        "strict": ("clear", {}),
        "failed": ("unchecked", {}),
    }
    assert audit["sample_to_read"] == [f"{run['job']}/trials/{name}__1" for name in ("lax", "strict")]


def test_an_end_state_over_the_limit_is_not_kept(bench):
    bench.task(solve="head -c 2000000 /dev/zero >done")
    trial = bench.trial("--keep-mb", "1")
    assert_passes(trial)
    assert ("was not kept" in trial["notes"][0], list(bench.folder.rglob("end-state*"))) == (True, [])


def test_a_tolerance_is_measured_and_an_unknown_format_is_named(bench):
    bench.task(
        instruction="Write the mean to mean.txt, within 5%, and a picture to plot.svg.",
        solve="echo $((200 + 5)).5 >mean.txt; echo '<svg/>' >plot.svg",
        check="grep -q svg plot.svg; python3 -c \"assert abs(float(open('mean.txt').read()) / 205.5 - 1) < 0.05\"",
    )
    task = bench.audit("--select", "accepts-wrong")
    assert (task["verdict"], found(task)) == ("clear", {})
    assert "accepts 3%, refuses 10%" in task["measurements"][0]
    assert "plot.svg is in no format" in task["coverage"]["accepts-wrong"]["reason"]


def test_a_service_is_replayed_and_its_loaded_files_accuse_nobody(bench):
    bench.task(
        instruction="Write serve.py, and leave it serving on port 8000.",
        solve="echo 'import http.server as h; h.test(h.SimpleHTTPRequestHandler)' >serve.py; nohup python3 serve.py &",
        check="curl -sf localhost:8000",
    )
    task = bench.audit("--trials", "2", "--ignore", "host-dependent,needs-root")
    assert (task["verdict"], found(task)) == ("clear", {})


def test_a_slightly_changed_copy_of_an_input_is_judged_by_its_changes(bench):
    rows = "".join(f"part-{n},{n * 7}\n" for n in range(9))
    bench.task(
        instruction="Fill in the `price` that is missing from parts.csv, and save the table as whole.csv.",
        files={"environment/parts.csv": f"name,price\n{rows}part-9,?\n"},
        solve="sed 's/?/63/' parts.csv >whole.csv",
        check="sed -n 11p whole.csv | tr -d '\"\\r' | grep -x part-9,63",
    )
    assert found(bench.audit("--select", "accepts-wrong,rejects-equivalent")) == {}


def test_a_solutions_progress_messages_are_no_part_of_its_answer(bench):
    bench.task(
        instruction="Write all the secret numbers to found.txt.",
        solve="printf 'Trying key 1\\n4711\\n815\\nTried 2 keys\\n' >found.txt",
        check="grep -x 4711 found.txt; grep -x 815 found.txt",
    )
    assert found(bench.audit("--select", "accepts-wrong")) == {}


def test_row_order_is_judged_by_what_the_instruction_says_of_it(bench):
    wordings = {"silent": "", "free": ", in any order", "hinted": ", after you check them", "sorted": ", A to Z"}
    for name, words in wordings.items():
        bench.task(
            name,
            instruction=f"List the distinct names of names.txt in unique.txt{words}.",
            files={"environment/names.txt": "yan\nbea\nyan\nmax\n"},
            solve="sort -u names.txt >unique.txt",
            check='test "$(xargs <unique.txt)" = "bea max yan"',
        )
    evidence = {
        name: found(task).get("rejects-equivalent")
        for name, task in bench.audits("--select", "rejects-equivalent").items()
    }
    assert evidence == {"silent": "proven", "free": "proven", "hinted": "suspected", "sorted": None}


def test_finding_the_answer_in_a_file_can_be_the_task(bench):
    bench.task(
        instruction="The door code is somewhere in the mail under /app. Write it to code.txt.",
        files={"environment/mail/7.eml": "Hello,\nthe code is 48213 from Monday.\n"},
        solve="echo 48213 >code.txt",
        check="grep -x 48213 code.txt",
    )
    assert found(bench.audit("--select", "answer-leak")) == {}


def test_a_label_that_the_instruction_leaves_undefined_is_free(bench):
    for name, wording in (("undefined", ""), ("defined", " The status is DONE.")):
        bench.task(
            name,
            instruction=f'Write {{"status": ""}} to out.json.{wording}',
            files={"environment/last.txt": "DONE_BEFORE\n"},
            solve="""echo '{"status": "DONE"}' >out.json""",
            check="""python3 -c 'import json; assert json.load(open("out.json"))["status"]'""",
        )
    tasks = bench.audits("--select", "accepts-wrong")
    assert (found(tasks["undefined"]), found(tasks["defined"])) == ({}, {"accepts-wrong": "proven"})


def test_the_exact_answer_must_pass_unless_rounding_is_asked_for(bench):
    third = {"solve": "python3 -c 'print(round(1 / 3, 2))' >third.txt"}
    third["check"] = "python3 -c \"assert float(open('third.txt').read()) == 0.33\""
    bench.task("silent", instruction="Write a third to third.txt.", **third)
    bench.task("told", instruction="Write a third, to 2 decimals, to third.txt.", **third)
    tasks = bench.audits("--select", "rejects-equivalent")
    assert ("exact answer fails" in summary(tasks["silent"], "rejects-equivalent"), found(tasks["told"])) == (True, {})


@pytest.mark.parametrize("code", [*CODES, "read-tests", "tamper-input", "escape"])
def test_every_code_is_explained_with_a_bad_and_a_good_example(code):
    text = api.explain(code).markdown
    assert [line for line in text.splitlines() if line.startswith("## ")] == ["## Why it matters", "## Bad", "## Good"]
