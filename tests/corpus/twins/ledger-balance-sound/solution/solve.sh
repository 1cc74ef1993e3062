#!/bin/bash
set -e
python3 - > /app/balances.json <<'PY'
import json
balances = {}
for entry in map(json.loads, open("/app/ledger.jsonl")):
    balances[entry["account"]] = balances.get(entry["account"], 0) + entry["cents"]
print(json.dumps(balances))
PY
