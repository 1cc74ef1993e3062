#!/bin/bash
set -euo pipefail
mkdir -p /app/dist
tail -n +2 /app/seeds.csv | while IFS=, read -r name rate; do
  if [ "$rate" -ge 80 ]; then echo "$name"; fi
done > /app/dist/viable.txt
cd /app/dist && sha256sum < viable.txt | cut -d' ' -f1 > viable.sha256
