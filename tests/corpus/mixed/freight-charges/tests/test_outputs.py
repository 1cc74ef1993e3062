import json
from pathlib import Path


def test_charges():
    assert json.loads(Path("/app/charges.json").read_text()) == {"SH-201": 1470, "SH-202": 3850, "SH-203": 1045}
