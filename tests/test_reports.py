import asyncio
import csv
import json
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from playwright.sync_api import expect, sync_playwright
from support.stored import audited, stored_audit, stored_run, trial

from benchvet import api
from benchvet.report import markdown
from benchvet.report.blocks import Block
from benchvet.sandbox.bundles import Bundle

ROOT = Path(__file__).parents[1]
MARKUP = "=1+1 </pre></script><script>document.title='ran'</script><img src=x> [a](b) | \x1b[31m\t\n# {0}"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def opened(browser, job, **settings):
    page, asked = browser.new_page(offline=True, **settings), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(api.report(job).as_uri())
    assert len(asked) == 1
    return page


def test_the_audits_page_works_by_keyboard_and_in_the_dark(browser, tmp_path):
    tasks = [audited("alpha"), audited("beta", "flaky", text="coin toss"), audited("gamma", "accepts-wrong")]
    job = stored_audit(tmp_path, tasks, {"log/verifier/test-stdout.txt": b"the log's words"})
    page = opened(browser, job, color_scheme="dark")
    expect(page.get_by_text("3 tasks: 1 clear, 2 defective")).to_be_visible()
    names = page.locator("#grid tbody tr:visible th")
    page.get_by_label("Verdict").select_option("defective")
    expect(names).to_have_text(["beta", "gamma"])
    page.keyboard.press("/")
    page.keyboard.type("TOSS")
    expect(names).to_have_text(["beta"])
    for key in ("Tab", "Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#task-1").get_by_text("the log's words")).to_be_visible()
    expect(page.locator("#costs tbody th")).to_have_text(["accepts-wrong", "flaky"])
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 23, 27)")


def test_a_runs_page_has_the_plot_and_the_steps_and_markup_stays_text(browser, tmp_path):
    call = {"type": "tool_call", "kind": "execute", "raw_input": {"command": MARKUP}, "raw_output": MARKUP}
    files = {"trajectory/acp_trajectory.jsonl": json.dumps(call).encode()}
    run = stored_run(tmp_path, [trial(MARKUP, 1), trial(MARKUP, 0, skills="without", cause=MARKUP)], files)
    audit = stored_audit(tmp_path, [audited(MARKUP, "flaky", text=MARKUP)])
    for job in (audit, run):
        page = opened(browser, job)
        assert (page.title() != "ran", page.locator("img, body script").count()) == (True, 1)
        assert "<img src=x> [a](b) | \\x1b[31m" in page.locator("pre").first.text_content()
    expect(page.get_by_role("img")).to_have_attribute("aria-label", re.compile(r"Skills add \+100\.0 points"))
    assert page.locator(".steps li").count() == 2


@given(st.text("a1 \n\t\x1b\\`*_[]()<>|&#!~$-+=.:/@w", max_size=12).filter(str.strip))
def test_any_text_stays_text_in_markdown(text):
    source = markdown.document("title", [Block("", [text], ("a", "b"), [(text, text)])])
    inline = [token for token in MarkdownIt().enable(["table", "strikethrough"]).parse(source) if token.children]
    assert {child.type for token in inline for child in token.children} == {"text"}
    shown = ["".join(child.content for child in token.children).replace("\u200b", "") for token in inline]
    expected = text.replace("\n", "\\n").replace("\t", "\\t").replace("\x1b", "\\x1b").strip()
    assert shown == ["title", expected, "a", "b", expected, expected]


def test_text_stays_text_in_a_spreadsheet_and_a_terminal(bench):
    run = stored_run(bench.folder, [trial(MARKUP, -1, cause=MARKUP, category=MARKUP), trial("b", 1)])
    audit = stored_audit(bench.folder, [audited(MARKUP, "flaky", text=MARKUP)])
    for job in (audit, run):
        with api.report(job, format="tsv").open(newline="") as file:
            row = next(csv.DictReader(file, delimiter="\t"))
        assert row["task"] == "'" + MARKUP.replace("\x1b", "\\x1b").replace("\t\n", "\\t\\n")
        printed = bench.call("resume" if job == audit else "results", job).stdout
        assert ("\\x1b" in printed, "\x1b" in printed) == (True, False)
    assert row["reward"] == "-1.0"


def test_a_pull_request_fails_only_on_the_defects_that_it_adds(bench):
    def git(*words):
        subprocess.run(
            ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *words], cwd=bench.folder, check=True
        )

    def action(name):
        variables = {"GITHUB_ACTION_PATH": ROOT, "RUNNER_TEMP": bench.folder / name, "TASKS": "tasks", "SINCE": "base"}
        variables |= {
            "GITHUB_STEP_SUMMARY": bench.folder / f"{name}.md",
            "OPTIONS": "--select nop-passes,accepts-wrong -k 1",
        }
        done = subprocess.run([ROOT / "scripts/action.sh"], cwd=bench.folder, env=bench.env | variables)
        return done.returncode, json.loads((bench.folder / name / "benchvet/audit.json").read_text())

    total = {"instruction": "Write the sum of 2 and 3 to /app/sum.txt.", "solve": "echo 5 >sum.txt"}
    bench.task("was-free", check="true")
    bench.task("untouched", check="true")
    bench.task("sum", check="[ $(cat sum.txt) = 5 ]", **total)
    for words in (["init", "-q"], ["add", "tasks"], ["commit", "-qm", "Add"], ["tag", "base"]):
        git(*words)
    bench.write("was-free", {"instruction.md": "Reworded."})
    status, audit = action("first")
    assert (status, [task["verdict"] for task in audit["tasks"]]) == (0, ["defective"])
    git("checkout", "-q", "tasks")
    bench.task("sum", check="cd /app\ntest -s sum.txt", **total)
    status, audit = action("second")
    (added,) = audit["since_baseline"]["new"]
    assert (status, added["task"], "\n-5\n+" in added["finding"]["diff"]) == (1, "sum", True)
    assert audit["tasks"][0]["task_digest"] in (bench.folder / "second.md").read_text()

    sarif = json.loads((bench.folder / "second/benchvet/report.sarif").read_text())
    place = sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"]
    lines = (bench.folder / place["artifactLocation"]["uri"]).read_text().splitlines()
    assert lines[place["region"]["startLine"] - 1] == "test -s sum.txt"
    # The standard's schema, as Microsoft's validator ships it.
    validator = Bundle("sarif", "x64", (), ("@microsoft/jest-sarif@1.0.0-beta.0",))
    with ThreadPoolExecutor() as apart_from_playwrights_loop:
        tree = apart_from_playwrights_loop.submit(asyncio.run, validator.installed()).result()
    jsonschema.validate(sarif, json.loads(next(tree.rglob("sarif-2.1.0-rtm.5.json")).read_text()))
