#!/bin/bash
set -e
python3 - <<'PY'
import collections, csv, json
totals = collections.Counter()
for row in csv.DictReader(open("data/sales.csv")):
    totals[row["region"]] += int(row["amount"])
with open("totals.json", "w") as out:
    json.dump(totals, out, indent=2)
PY
