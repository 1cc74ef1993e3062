import csv
import json
from pathlib import Path

rows = csv.DictReader(Path("/app/input/readings.csv").read_text().splitlines())
Path("/app/usage.json").write_text(json.dumps({r["meter"]: int(r["end"]) - int(r["start"]) for r in rows}))
