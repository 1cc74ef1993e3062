import json
from pathlib import Path


def test_tram_journey():
    assert json.loads(Path("/app/journey.json").read_text()) == ["Dock", "Mill", "Park", "Zoo"]
