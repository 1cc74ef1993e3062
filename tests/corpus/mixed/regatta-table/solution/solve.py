from pathlib import Path

rows = [s.split("\t") for s in Path("boats.tsv").read_text().splitlines()[1:]]
ranked = sorted((float(m) * float(h), b) for b, m, h in rows)
Path("results.tsv").write_text("boat\tcorrected\n" + "".join(f"{b}\t{t:.2f}\n" for t, b in ranked))
