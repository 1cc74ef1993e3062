"""Audit a labelled gym whose server is running, and count the defects found and the sound tasks accused."""

import json
import tempfile
from pathlib import Path

import click

from benchvet import api


@click.command(help=__doc__)
@click.argument("folder", type=Path)
def main(folder):
    labels = json.loads((folder / "labels.json").read_text())
    with tempfile.TemporaryDirectory() as jobs:
        tasks = api.gym_audit(folder / "tasks", api.GymAuditOptions(jobs_dir=jobs)).tasks
    planted, sound = [], []
    for task in tasks:
        codes = labels[task.name]["codes"]
        evidence = min((found.evidence for found in task.findings if found.code in codes or not codes), default=None)
        (planted if codes else sound).append(evidence)
        if {found.code for found in task.findings} != set(codes) or task.skipped:
            print(task.name, labels[task.name], *task.skipped)
            print(*(f"    {f.code} ({f.evidence}): {f.summary}\n" for f in task.findings), sep="", end="")
    print(f"{len(planted)} defects: {sum(map(bool, planted))} found, {planted.count('proven')} proven")
    print(f"{len(sound)} sound tasks: {sound.count('proven')} accused, {sound.count('suspected')} suspected")


if __name__ == "__main__":
    main()
