import csv
from pathlib import Path


def test_ration():
    rows = csv.DictReader(Path("/root/ration.csv").read_text().splitlines())
    assert sorted((r["pen"], round(float(r["feed_kg"]), 6)) for r in rows) == [
        ("calf", 71),
        ("east", 144),
        ("west", 122),
    ]
