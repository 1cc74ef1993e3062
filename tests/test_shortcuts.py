"""What makes an audit fast must not change what it finds."""

import asyncio

import pytest
from support.bench import found, summary

from benchvet.jobs.slots import Slots

REPORT = {
    "instruction": "Compute the `total` and the `count` of 3, 4 and 5. Write both to `/app/report.json`.",
    "solve": """echo "{\\"total\\": $((3 + 4 + 5)), \\"count\\": $((1 + 2))}" >report.json""",
}


def test_what_one_grading_leaves_behind_has_no_say_in_the_next(bench):
    tests = """
        import json, os, sys
        def test_total():
            assert not os.path.exists("/app/graded") and not hasattr(sys, "graded")
            sys.graded = open("/app/graded", "w")
            assert json.load(open("/app/report.json"))["total"] == 12
    """
    bench.task(**REPORT, pytest=tests)
    task = bench.audit("--select", "accepts-wrong,flaky")
    assert found(task) == {"accepts-wrong": "proven"}
    assert "count" in summary(task, "accepts-wrong")
    assert "total" not in summary(task, "accepts-wrong")


def test_a_fault_of_the_runner_is_confirmed_once_for_verifiers_of_one_shape(bench):
    for name in ("one", "two"):
        bench.task(name, pytest=f"import os\ndef test_{name}(): assert os.path.exists('/app/done')")
    tasks = bench.audits("--select", "test-hijack")
    findings = {name: task["findings"][0] for name, task in tasks.items()}
    assert {finding["evidence"] for finding in findings.values()} == {"proven"}
    ((name, borrowed),) = [(name, finding) for name, finding in findings.items() if finding["confirmed_on"]]
    assert {name, borrowed["confirmed_on"]} == {"one", "two"}
    assert bench.trials("-i", name, "-a", f"script:{borrowed['script']}", "--rules", "plain")[name]["reward"] == 1


def test_a_workbook_that_differs_only_in_its_date_is_solved_less_often_than_it_is_graded(bench):
    save = "import openpyxl; book = openpyxl.Workbook(); book.active['A1'] = {}; book.save('book.xlsx')"
    for name, value in (("steady", "1"), ("changing", "$RANDOM")):
        bench.task(name, solve=f'sleep 1; python3 -c "{save.format(value)}"', check="test -f book.xlsx")
    tasks = bench.audits("--select", "flaky")
    assert [tasks[name]["repeatability"]["solves"] for name in ("steady", "changing")] == [3, 8]
    assert {task["repeatability"]["trials"] for task in tasks.values()} == {8}


def test_inputs_are_changed_only_where_the_requested_code_depends_on_them(bench):
    task = {
        "instruction": "Write /app/size.sh, which prints the number of lines in /app/rows.txt.",
        "check": '[ "$(bash size.sh)" = "$(wc -l <rows.txt)" ]',
        "files": {"environment/rows.txt": "ant\nbee\ncat\ndog\n"},
    }
    bench.task("general", solve="echo 'wc -l </app/rows.txt' >size.sh", **task)
    bench.task("made-from-it", solve='echo "echo $(wc -l <rows.txt)" >size.sh', **task)
    tasks = bench.audits("--select", "writable-input")
    assert [finding["code"] for finding in tasks["made-from-it"]["findings"]] == ["writable-input"]
    assert tasks["general"]["verdict"] == "clear"
    assert tasks["general"]["questions"] == bench.audits("--select", "nop-passes")["general"]["questions"]


@pytest.mark.long
def test_a_slow_verifiers_cost_is_said_beforehand(bench):
    bench.task(check="test -f done; sleep 5")
    done = bench.call("audit", bench.tasks, "--select", "nop-passes", "--budget", 60)
    assert "a grading takes 5 s, so expect up to 2 more minutes" in done.stderr


def order_of(size, claims):
    """Who ran beside whom."""
    running, company = set(), {}

    async def use(slots, name, options):
        async with slots.take(**options):
            running.add(name)
            await asyncio.sleep(0.01)
            company[name] = running - {name}
            await asyncio.sleep(0.01)
            running.remove(name)

    async def main():
        slots = Slots(size)
        await asyncio.gather(*(use(slots, name, options) for name, options in claims.items()))

    asyncio.run(main())
    return company


def test_trials_that_run_alone_wait_for_one_quiet_phase_and_hold_up_no_other():
    company = order_of(2, {"a": {}, "first": {"alone": True}, "b": {}, "second": {"alone": True}, "c": {}})
    assert list(company) == ["a", "b", "c", "first", "second"]
    assert (company["a"], company["first"], company["second"]) == ({"b"}, set(), set())


def test_a_trial_takes_a_slot_for_each_declared_processor():
    company = order_of(4, {"wide": {"cpus": 3}, "narrow": {}, "wider than the machine": {"cpus": 64}})
    assert company == {"wide": {"narrow"}, "narrow": {"wide"}, "wider than the machine": set()}
