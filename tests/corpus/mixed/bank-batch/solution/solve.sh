#!/bin/bash
set -euo pipefail
export LC_ALL=C
tail -n +2 /bank/wages.csv | while IFS=, read -r name cents; do
  printf '%-8s%07d\n' "${name^^}" "$cents"
done > /bank/batch.dat
