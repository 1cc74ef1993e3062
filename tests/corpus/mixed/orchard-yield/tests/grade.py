import csv
import sys
from pathlib import Path

WANT = [("cox", 38), ("fuji", 35), ("gala", 41), ("russet", 33)]
reader = csv.DictReader(Path("/srv/farm/yield.csv").read_text().splitlines())
if reader.fieldnames != ["variety", "kg"]:
    sys.exit("bad header")
for row, (variety, kg) in zip(reader, WANT, strict=False):
    if row["variety"] != variety or float(row["kg"]) != kg:
        sys.exit(f"bad row {row}")
