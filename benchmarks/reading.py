"""Time the commands that read stored material, on generated inputs of any size."""

import copy
import json
import random
import shutil
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

import click
from playwright.sync_api import sync_playwright

from benchvet import api
from benchvet.findings.codes import CODES
from benchvet.gyms.format.loading import find_entries, task_record
from benchvet.jobs.plan import Plan, make_units
from benchvet.jobs.store import Job
from benchvet.traces.reading import find_trajectories

BENCHVET = Path(sys.executable).with_name("benchvet")
RANDOM = random.Random(0)
WORDS = [f"{RANDOM.getrandbits(24):x}" for _ in range(20_000)]


def prose(length):
    return " ".join(RANDOM.choices(WORDS, k=length))


def timed(name, *words):
    started = time.perf_counter()
    done = subprocess.run([BENCHVET, *words], capture_output=True, text=True)
    assert done.returncode in (0, 1, 3), done.stderr
    print(f"{name}: {time.perf_counter() - started:.2f} s", flush=True)
    return done.stdout


def timed_call(name, function, *arguments):
    started = time.perf_counter()
    function(*arguments)
    print(f"{name}, Python API: {time.perf_counter() - started:.2f} s", flush=True)


def new_job(folder, kind, tasks, attempts):
    units = make_units([folder / f"task-{number}" for number in range(tasks)], attempts)
    return Job.create(Plan(kind=kind, options={}, units=units), api.RunOptions(jobs_dir=folder))


def results(folder, scale, **_):
    job = new_job(folder, "run", int(2500 * scale), 4)
    for unit in job.plan.units:
        passed = RANDOM.random() < 0.4
        about = {"task": Path(unit.path).name, "task_path": unit.path, "category": f"kind-{hash(unit.path) % 20}"}
        ending = {"status": "scored", "reward": passed, "passed": passed, "cause": None if passed else prose(25)}
        job.store(unit, api.TrialResult(id=unit.id, agent="a", started_at=datetime.now(UTC), **about, **ending), {})
    name = f"results over {len(job.plan.units):,} trials"
    timed(name, "results", job.folder)
    timed(f"{name}, as JSON", "results", job.folder, "--json")
    timed_call(name, api.results, job.folder)
    timed("compare of two such jobs", "compare", job.folder, job.folder)


def report(folder, scale, **_):
    job = new_job(folder, "audit", int(1000 * scale), 1)
    for unit in job.plan.units:
        about = {"summary": prose(40), "fix": prose(20), "diff": prose(200), "command": prose(10), "logs": "log"}
        findings = [api.Finding(code=code, evidence="proven", **about) for code in RANDOM.sample(CODES[:12], 3)]
        audit = api.TaskAudit(name=unit.id, path=unit.path, verdict="defective", findings=findings, questions=50)
        job.store(unit, audit, {"log/verifier/test-stdout.txt": "\n".join(prose(10) for _ in range(150)).encode()})
    timed(f"writing the report of {len(job.plan.units):,} tasks", "report", job.folder)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        started = time.perf_counter()
        page.goto((job.folder / "report.html").as_uri())
        page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        print(f"opening and drawing it: {time.perf_counter() - started:.2f} s")


def dupes(folder, scale, **_):
    """Every text has a template, a third share a further paragraph, and one in a hundred is a near copy."""
    template, common, text = prose(60), prose(40), ""
    for number in range(total := int(100_000 * scale)):
        text = f"{text} {prose(9)}" if number % 100 == 99 else f"{template} {common * (number % 3 == 0)} {prose(250)}"
        (task := folder / f"task-{number}").mkdir()
        (task / "task.toml").touch()
        (task / "instruction.md").write_text(text)
    found = timed(f"dupes of {total:,} tasks", "dupes", folder, "--json")
    assert len(json.loads(found)["pairs"]) == total // 100


def scan(folder, scale, trajectories, **_):
    """Copies of real trajectories."""
    real = find_trajectories([trajectories])
    for number in range(total := int(1000 * scale)):
        shutil.copy(real[number % len(real)], folder / f"{number}.{real[number % len(real)].name}")
    timed(f"scan of {total:,} trajectories", "scan", folder, "--json")


def gym(folder, scale, gym_tasks, **_):
    """Copies of real tasks, each with its own spelling of every query, so that nothing is parsed only once."""
    real = [task_record(entry.record) for entry in find_entries([gym_tasks])]
    for number in range(total := int(1150 * scale)):
        task = copy.deepcopy(real[number % len(real)])
        for check in task["verifiers"]:
            check["validation_config"]["query"] += f" -- {number}"
        (folder / f"task-{number}.json").write_text(json.dumps(task))
    timed(f"static gym audit of {total:,} tasks", "gym", "audit", folder, "--static", "-o", folder / ".jobs")


MEASURES = {"gym": gym, "results": results, "report": report, "dupes": dupes, "scan": scan}


@click.command(help=__doc__)
@click.argument("measures", nargs=-1, type=click.Choice(list(MEASURES)), required=True)
@click.option("--scale", default=1.0, help="Multiplies the sizes.")
@click.option("--trajectories", help="A folder of real trajectories, for `scan`.")
@click.option("--gym-tasks", help="A folder of real gym tasks or recorded results, for `gym`.")
def main(measures, **settings):
    for name in measures:
        with tempfile.TemporaryDirectory() as folder:
            MEASURES[name](Path(folder), **settings)


if __name__ == "__main__":
    main()
