from pathlib import Path

total = float(Path("/app/total.txt").read_text())
assert abs(total - 143.90) < 0.005, f"wrong total: {total}"
