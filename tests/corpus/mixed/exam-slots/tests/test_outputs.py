import json
from pathlib import Path


def test_timetable():
    slots = json.loads(Path("/app/slots.json").read_text())
    assert sorted(slots) == ["art", "bio", "chem", "drama", "econ"]
    assert all(not isinstance(s, bool) and s in range(1, 6) for s in slots.values())
    for a, b in [("art", "bio"), ("bio", "chem"), ("art", "chem"), ("chem", "drama")]:
        assert slots[a] != slots[b]
