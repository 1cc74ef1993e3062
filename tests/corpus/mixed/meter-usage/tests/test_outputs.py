import csv
import json
from pathlib import Path


def ground_truth():
    with open("/app/input/readings.csv") as f:
        return {m: int(b) - int(a) for m, a, b in list(csv.reader(f))[1:]}


def test_usage():
    assert json.loads(Path("/app/usage.json").read_text()) == ground_truth()
