import csv
from collections import Counter
from pathlib import Path

total = Counter()
for row in csv.DictReader(Path("crates.csv").read_text().splitlines()):
    total[row["variety"]] += int(row["kg"])
Path("yield.csv").write_text("variety,kg\n" + "".join(f"{k},{v}\n" for k, v in sorted(total.items())))
