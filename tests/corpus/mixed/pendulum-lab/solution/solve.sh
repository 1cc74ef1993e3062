#!/bin/bash
set -e
cd /app
python3 - <<'PY'
import math
import statistics

print(statistics.mean(4*math.pi**2*float(l.split()[0])/float(l.split()[1])**2 for l in open("trials.txt")),file=open("g.txt","w"))
PY
