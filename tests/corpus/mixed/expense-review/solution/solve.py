import csv
from pathlib import Path

with open("decisions.csv", "w", newline="") as f:
    out = csv.writer(f)
    out.writerow(["claim", "decision", "comment"])
    for r in csv.DictReader(Path("claims.csv").read_text().splitlines()):
        gap = int(r["amount"]) - 200
        out.writerow([r["claim"], "refuse" if gap > 0 else "approve", f"{abs(gap)} from the limit"])
