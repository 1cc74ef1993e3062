#!/bin/bash
set -euo pipefail
declare -A seen
while read -r id card amount; do
  if [ -n "${seen[$card/$amount]:-}" ]; then echo "$id" > /pay/refund.txt; fi
  seen[$card/$amount]=1
done < /pay/payments.txt
