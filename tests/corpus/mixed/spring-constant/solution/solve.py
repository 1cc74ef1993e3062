from pathlib import Path

pts = [tuple(map(float, s.split())) for s in Path("/lab/stretch.tsv").read_text().splitlines()[1:]]
k = sum(x * f for x, f in pts) / sum(x * x for x, _ in pts)
Path("/lab/k.txt").write_text(f"{k:.4f}\n")
