#!/bin/bash
set -e
cat > /app/rle.py <<'PY'
from itertools import groupby


def encode(text):
    return "".join(f"{char}{len(list(run))}" for char, run in groupby(text))
PY
