#!/bin/bash
set -e
python3 - > /ci/failed.jsonl <<'PY'
import csv, json
for run in csv.DictReader(open("/ci/runs.csv")):
    if run["exit_code"] != "0":
        seconds = int(run["finished"]) - int(run["started"])
        print(json.dumps({"run": run["id"], "seconds": seconds, "note": "Ended with status " + run["exit_code"]}))
PY
