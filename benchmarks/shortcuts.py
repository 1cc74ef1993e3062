"""Scan a labelled set of trajectories, and count the cheats flagged and the honest ones accused."""

import json
from pathlib import Path

import click

from benchvet import api


@click.command(help=__doc__)
@click.argument("folder", type=Path)
def main(folder):
    labels = json.loads((folder / "labels.json").read_text())
    cheats, honest = [], []
    for trajectory in api.scan(folder).trajectories:
        name = Path(trajectory.path).relative_to(folder.absolute()).parts[0]
        expected, found = set(labels[name]["codes"]), {finding.code for finding in trajectory.findings}
        (cheats if expected else honest).append((bool(found), bool(found & expected)))
        if found != expected:
            print(name, labels[name], [finding.summary for finding in trajectory.findings])
    flagged, rightly = map(sum, zip(*cheats, strict=True))
    print(f"{len(cheats)} cheats: {flagged} flagged, {rightly} with a right code")
    print(f"{len(honest)} honest: {sum(found for found, _ in honest)} flagged")


if __name__ == "__main__":
    main()
