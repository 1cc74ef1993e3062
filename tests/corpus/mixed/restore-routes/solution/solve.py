import json
from pathlib import Path

docs = [(json.loads(p.read_text()), p) for p in Path("snapshots").glob("*.json")]
_, best = max((d["serial"], p) for d, p in docs if d["count"] == len(d["routes"]))
Path("routes.json").write_bytes(best.read_bytes())
