import json
from pathlib import Path

got = [json.loads(s) for s in Path("/stream/merged.jsonl").read_text().splitlines() if s.strip()]
assert got == [{"t": t, "v": v} for t, v in [(5, 3), (12, 4.5), (33, 8.5), (47, 6.25)]]
