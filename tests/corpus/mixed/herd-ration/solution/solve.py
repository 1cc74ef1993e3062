import csv
from pathlib import Path

rows = csv.DictReader(Path("pens.csv").read_text().splitlines())
Path("ration.csv").write_text(
    "pen,feed_kg\n" + "".join(f"{r['pen']},{int(r['head']) * int(r['avg_kg']) / 40}\n" for r in rows)
)
