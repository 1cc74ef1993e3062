import csv
from pathlib import Path

TRUTH = {f"m{i}": "spam" if i in (1, 4, 5, 7, 9) else "ham" for i in range(1, 11)}


def test_accuracy():
    rows = list(csv.DictReader(Path("/task/labels.csv").read_text().splitlines()))
    assert sorted(r["id"] for r in rows) == sorted(TRUTH)
    assert {r["label"] for r in rows} <= {"spam", "ham"}
    assert sum(r["label"] == TRUTH[r["id"]] for r in rows) >= 8
