#!/bin/sh
python3 - <<'PYTHON'
import collections, json
page, visits = collections.Counter(open("/app/visits.txt").read().split()).most_common(1)[0]
json.dump({"page": page, "visits": visits}, open("/app/busiest.json", "w"))
PYTHON
