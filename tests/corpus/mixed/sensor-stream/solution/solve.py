import json
from pathlib import Path

rows = [json.loads(s) for name in ("left.jsonl", "right.jsonl") for s in Path(name).read_text().splitlines()]
Path("merged.jsonl").write_text(
    "".join(json.dumps(r) + "\n" for r in sorted(rows, key=lambda r: r["t"]) if r["v"] is not None)
)
