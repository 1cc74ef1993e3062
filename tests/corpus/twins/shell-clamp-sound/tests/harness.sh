#!/bin/bash
failures=0
while read -r value low high want; do
  got=$(timeout 5 bash -c 'source /opt/lib/clamp.sh >&2; clamp "$@"' _ "$value" "$low" "$high" 2>/dev/null </dev/null)
  [ "$got" = "$want" ] || failures=$((failures + 1))
done <<'CASES'
5 1 10 5
0 1 10 1
11 1 10 10
10 1 10 10
1 1 10 1
-7 -20 -3 -7
-40 -20 -3 -20
100 9 20 20
3 8 8 8
CASES
if [ "$failures" = 0 ]; then echo "ALL TESTS PASSED"; else echo "$failures FAILED"; fi
