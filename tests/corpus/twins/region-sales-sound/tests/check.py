import json
from pathlib import Path


def test_totals():
    assert json.loads(Path("/workspace/totals.json").read_text()) == {"north": 1517, "south": 983, "west": 2364}
