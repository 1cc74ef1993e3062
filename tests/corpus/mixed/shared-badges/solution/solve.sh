#!/bin/bash
set -euo pipefail
export LC_ALL=C
mkdir -p out
sort -u door_a.txt > out/a.txt
sort -u door_b.txt > out/b.txt
comm -12 out/a.txt out/b.txt > out/both.txt
echo "matched $(wc -l < out/both.txt) badges" > out/run.log
