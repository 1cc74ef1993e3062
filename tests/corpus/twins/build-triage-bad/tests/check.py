import json
from pathlib import Path

FAILED = {"r-482": 76, "r-483": 913, "r-485": 258}

records = [json.loads(line) for line in Path("/ci/failed.jsonl").read_text().splitlines() if line.strip()]
assert sorted(record["run"] for record in records) == sorted(FAILED)
for record in records:
    assert set(record) - {"note"} == {"run", "seconds"}
