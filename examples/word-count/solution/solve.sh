#!/bin/sh
python3 - <<'PYTHON'
import collections, json
counts = collections.Counter(open("/app/poem.txt").read().split())
json.dump(counts, open("/app/counts.json", "w"))
PYTHON
