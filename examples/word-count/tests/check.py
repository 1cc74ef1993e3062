import json
from pathlib import Path

counts = json.loads(Path("/app/counts.json").read_text())
assert counts == {"rain": 2, "on": 2, "the": 3, "roof": 1, "road": 2, "home": 1}, f"wrong counts: {counts}"
