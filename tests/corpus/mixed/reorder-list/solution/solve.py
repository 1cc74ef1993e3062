import csv
from pathlib import Path

out = ["part,shortfall"]
for r in csv.DictReader(Path("stock.csv").read_text().splitlines()):
    if (gap := int(r["minimum"]) - int(r["on_hand"])) > 0:
        out.append(f"{r['part']},{gap}")
Path("reorder.csv").write_text("\n".join(out) + "\n")
