import json
from pathlib import Path

import pytest


def test_spread():
    got = json.loads(Path("/app/spread.json").read_text())
    assert got["n"] == 6
    assert abs(got["mean"] - 24) <= 2.5
    assert got["stdev"] == pytest.approx(26**0.5, rel=0.05)
