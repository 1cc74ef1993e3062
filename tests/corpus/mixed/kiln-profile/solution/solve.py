import statistics
from pathlib import Path

t = [float(x) for x in Path("kiln.txt").read_text().split()]
Path("profile.yaml").write_text(f"mean_c: {statistics.mean(t):.2f}\nrange_c: {max(t) - min(t):.2f}\n")
