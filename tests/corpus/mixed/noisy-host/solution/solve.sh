#!/bin/bash
set -euo pipefail
grep ERROR /ops/events.log | cut -d' ' -f1 | sort | uniq -c | sort -rn | sed -n '1s/.* //p' > /ops/culprit.txt
