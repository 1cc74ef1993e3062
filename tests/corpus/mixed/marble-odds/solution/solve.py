from pathlib import Path

bag = {c: int(n) for c, n in map(str.split, Path("bag.txt").read_text().splitlines())}
n, r = sum(bag.values()), bag["red"]
Path("answer.txt").write_text(f"{r * (r - 1)}/{n * (n - 1)}\n")
