from pathlib import Path

import pytest


def test_pendulum_lab():
    assert float(Path("/app/g.txt").read_text()) == pytest.approx(9.782, rel=0.25)
