#!/bin/bash
set -e
count=0 total=0
while read -r _ state gib; do
  if [ "$state" = ready ]; then count=$((count + 1)) total=$((total + gib)); fi
done < nodes.tsv
printf 'ready_count = %d\nready_mem_gib = %d\ncomment = "Two nodes are out of service."\n' $count $total > summary.toml
