import json
from pathlib import Path

import pytest


@pytest.fixture
def takings():
    return json.loads(Path("/app/takings.json").read_text())


def test_count(takings):
    assert takings["tickets"] == 4


def test_revenue(takings):
    assert takings["revenue_cents"] == 1880


def test_longest_stay(takings):
    assert isinstance(takings["longest_stay_minutes"], int | float)
