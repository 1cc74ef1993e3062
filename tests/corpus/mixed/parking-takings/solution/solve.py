import csv
import json
from pathlib import Path

rows = list(csv.DictReader(Path("/app/tickets.csv").read_text().splitlines()))
out = {
    "tickets": len(rows),
    "revenue_cents": sum(int(r["fee_cents"]) for r in rows),
    "longest_stay_minutes": max(int(r["minutes"]) for r in rows),
}
Path("/app/takings.json").write_text(json.dumps(out, indent=2))
