import json
from pathlib import Path


def test_summary():
    got = json.loads(Path("/app/rain.json").read_text())
    assert got["total_mm"] == 42
    assert got["wet_day_count"] == 4
