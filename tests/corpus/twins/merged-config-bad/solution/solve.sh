#!/bin/bash
set -e
python3 - > merged.json <<'PY'
import json
merged = json.load(open("defaults.json")) | json.load(open("site.json"))
print(json.dumps(merged, sort_keys=True, separators=(",", ":")))
PY
