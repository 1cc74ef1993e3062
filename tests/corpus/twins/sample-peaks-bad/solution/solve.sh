#!/bin/bash
set -e
python3 - > /lab/stats.toml <<'PY'
import struct
samples = [s for (s,) in struct.iter_unpack("<h", open("/lab/capture.bin", "rb").read())]
print(f"lowest = {min(samples)}\nhighest = {max(samples)}\ntotal = {sum(samples)}")
PY
