import statistics
from pathlib import Path

Path("volume.txt").write_text(f"{14 * 9 * statistics.mean(map(float, Path('depths.txt').read_text().split())):.1f}\n")
