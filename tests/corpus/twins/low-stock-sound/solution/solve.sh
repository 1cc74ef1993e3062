#!/bin/bash
set -e
{
  echo sku,shortfall
  tail -n +2 stock.csv | while IFS=, read -r sku have minimum; do
    if ((have < minimum)); then echo "$sku,$((minimum - have))"; fi
  done
} > reorder.csv
