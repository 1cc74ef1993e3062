"""Audit a labelled set of tasks, and count the defects found and the sound tasks accused."""

import statistics
import tempfile
import tomllib
from pathlib import Path

import click

from benchvet import api


@click.command(help=__doc__)
@click.argument("folder", type=Path)
@click.option("--base", "bases", multiple=True)
@click.option("-i", "include", multiple=True)
def main(folder, **options):
    labels = tomllib.loads((folder / "labels.toml").read_text())
    with tempfile.TemporaryDirectory() as jobs:
        tasks = api.audit(
            folder, api.AuditOptions(jobs_dir=jobs, ignore=["reward-forgery", "test-hijack", "duplicate"], **options)
        ).tasks
    planted, sound = [], []
    for task in tasks:
        own = sorted((finding for finding in task.findings if finding.scope == "task"), key=lambda f: f.evidence)
        defects = labels[task.name]["defects"]
        evidence = next((finding.evidence for finding in own if finding.code in defects[:1] or not defects), None)
        (planted if defects else sound).append(evidence)
        if evidence != ("proven" if defects else None) or any(finding.code not in defects for finding in own):
            print(f"{task.name}: labelled {defects or 'sound'}, {task.verdict}")
            for line in [*(f"{f.code} ({f.evidence}): {f.summary}" for f in own), *task.measurements]:
                print(f"    {line}")
        print(*(f"{task.name}: {line}\n" for line in task.skipped if "benchvet failed" in line), end="")
    print(f"{len(planted)} defects: {sum(map(bool, planted))} found, {planted.count('proven')} proven")
    print(f"{len(sound)} sound tasks: {sound.count('proven')} accused, {sound.count('suspected')} suspected")
    print(f"A median of {statistics.median(task.questions for task in tasks)} questions a task")


if __name__ == "__main__":
    main()
