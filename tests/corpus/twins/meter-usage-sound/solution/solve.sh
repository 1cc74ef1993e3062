#!/bin/bash
set -e
tail -n +2 /data/readings.csv | while IFS=, read -r meter start end; do
  echo "$meter: $((end - start))"
done > /data/out/usage.yaml
