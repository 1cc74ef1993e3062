import csv
import json
from pathlib import Path

rows = csv.DictReader(Path("shipments.csv").read_text().splitlines())
Path("charges.json").write_text(json.dumps({r["id"]: 450 + 85 * int(r["kg"]) for r in rows}))
