"""The loop over rules, the verdict and the budget, with no sandbox."""

import asyncio
from types import SimpleNamespace

import pytest

from benchvet.audit.engine.budget import Budget, Rank
from benchvet.findings import coverage
from benchvet.findings.model import Finding, with_ids
from benchvet.findings.rules import Result, Rule, run_rules
from benchvet.findings.verdict import verdict_of
from benchvet.jobs.slots import Slots


def finding(code, evidence="proven", **more):
    return Finding(code=code, evidence=evidence, summary="", fix="", **more)


def examine(rules, wanted=lambda code: True):
    async def apply(rule):
        return rule.check()

    return asyncio.run(run_rules(rules, wanted, apply))


def test_a_crash_costs_one_check_and_the_clear_verdict():
    rules = [Rule("flaky", lambda: 1 / 0), Rule("nop-passes", Result), Rule("duplicate", Result)]
    examination = examine(rules, lambda code: code != "duplicate")
    assert [each.state for each in examination.coverage.values()] == ["failed", "complete", "not-selected"]
    verdict, reason = verdict_of([], examination.coverage, None)
    assert (verdict, "flaky did not finish" in reason) == ("unchecked", True)


@pytest.mark.parametrize(
    ("findings", "gap", "verdict"),
    [
        ([], coverage.partial("cut"), "clear"),
        ([], coverage.not_applicable("none"), "clear"),
        ([], coverage.worst([coverage.partial("cut"), coverage.failed("lost")]), "unchecked"),
        ([finding("flaky")], coverage.failed("lost"), "defective"),
        ([finding("flaky", "suspected"), finding("trusts-submission", scope="runner")], coverage.COMPLETE, "clear"),
    ],
)
def test_the_verdict(findings, gap, verdict):
    assert verdict_of(findings, {"accepts-wrong": gap}, None)[0] == verdict


@pytest.mark.parametrize("step", [1, -1])
def test_a_cause_replaces_its_effect_in_any_order(step):
    rules = [
        Rule("oracle-fails", lambda: Result([finding("oracle-fails")])),
        Rule("needs-root", lambda: Result([finding("needs-root")]), explains=("oracle-fails",)),
    ]
    assert [each.code for each in examine(rules[::step]).result.findings] == ["needs-root"]


def test_an_id_depends_on_the_part_and_not_on_the_words_or_the_neighbours():
    one, other = finding("accepts-wrong", part="/a"), finding("accepts-wrong", part="/b")
    ids = [each.id for each in with_ids("task", [one, other, other])]
    assert len(set(ids)) == 3
    assert with_ids("task", [other.changed(summary="new")])[0].id == ids[1]


def test_waiting_for_another_task_costs_no_budget(monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr("benchvet.audit.engine.budget.time", clock)
    slots = Slots(2)
    budget = Budget(slots)

    async def ask(seconds, rank=Rank.GROSS):
        async with budget.turn(rank) as allowed:
            clock.now += seconds
            return allowed

    async def behind_a_slow_task():
        budget.allow(10)
        async with slots.take(alone=True):
            first = asyncio.create_task(ask(9))
            await asyncio.sleep(0)
            clock.now += 1000
        return [await first, await ask(2), await ask(1), await ask(1, Rank.NEEDED)]

    assert asyncio.run(behind_a_slow_task()) == [True, True, False, True]


def test_gross_questions_go_first():
    budget, order = Budget(Slots(1)), []

    async def ask(rank):
        async with budget.turn(rank):
            await asyncio.sleep(0)
            order.append(rank)

    async def all_at_once():
        await asyncio.gather(*map(ask, [Rank.FINE, Rank.RUNNER, Rank.FINE, Rank.GROSS, Rank.NEEDED]))

    asyncio.run(all_at_once())
    assert order == [Rank.FINE, Rank.NEEDED, Rank.GROSS, Rank.FINE, Rank.RUNNER]
