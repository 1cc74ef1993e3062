#!/bin/bash
set -euo pipefail
python3 -c 'import sys; w = list(map(float, sys.stdin)); print("%.3f" % (sum(w) / len(w)))' < weights.txt > mean.txt
