#!/bin/bash
set -e
python3 - > trial/means.tsv <<'PY'
import csv, statistics
plots = {}
for row in csv.DictReader(open("trial/plots.csv")):
    plots.setdefault(row["variety"], []).append(float(row["yield"]))
print("variety\tmean_yield")
for variety, values in plots.items():
    print(f"{variety}\t{statistics.mean(values):.4f}")
PY
