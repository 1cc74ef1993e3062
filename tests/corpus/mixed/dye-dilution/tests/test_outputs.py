import csv
from pathlib import Path

import pytest


def test_mix():
    rows = sorted(csv.DictReader(Path("/root/mix.csv").read_text().splitlines()), key=lambda r: r["batch"])
    assert [r["batch"] for r in rows] == ["indigo", "madder"]
    got = [float(r[k]) for r in rows for k in ("stock_ml", "water_ml")]
    assert got == pytest.approx([200 / 3, 1300 / 3, 625 / 6, 875 / 6], abs=0.5)
