import json
from pathlib import Path

doc = json.loads(Path("draft.json").read_text())
del doc["debug"]
Path("payload.json").write_text(json.dumps(doc, sort_keys=True, separators=(",", ":")))
