import sys
from pathlib import Path

v = float(Path("/survey/volume.txt").read_text())
sys.exit(0 if 151.2 <= v <= 252.0 else 1)
