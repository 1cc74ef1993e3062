import csv
from pathlib import Path

out = "batch,stock_ml,water_ml\n"
for name, stock, target, ml in list(csv.reader(Path("batches.csv").read_text().splitlines()))[1:]:
    part = int(target) / int(stock) * int(ml)
    out += f"{name},{part:.2f},{int(ml) - part:.2f}\n"
Path("mix.csv").write_text(out)
