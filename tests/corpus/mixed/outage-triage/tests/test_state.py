import json
from pathlib import Path


def test_triage():
    got = json.loads(Path("/incident/triage.json").read_text())
    assert (got["first_failure"], got["failed_services"]) == ("ledger", 3)
