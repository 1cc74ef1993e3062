import csv
import json
from pathlib import Path

with open("status.jsonl", "w") as out:
    for r in csv.DictReader(Path("freezers.csv").read_text().splitlines()):
        print(
            json.dumps({"unit": r["unit"], "status": "OK" if float(r["celsius"]) <= -18 else "TEMP_EXCURSION"}),
            file=out,
        )
