import sys
from pathlib import Path

k = float(Path("/lab/k.txt").read_text())
if abs(k - 41.86667) > 0.01:
    sys.exit(f"k = {k} is off")
print("ok")
