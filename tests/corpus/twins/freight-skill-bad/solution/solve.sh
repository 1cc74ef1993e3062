#!/bin/bash
set -e
python3 - <<'PY'
import math, yaml
box = yaml.safe_load(open("/root/shipment.yaml"))
kg = max(math.prod(box["size_cm"]) // 5000, box["actual_kg"])
with open("/root/quote.yaml", "w") as out:
    yaml.safe_dump({"billable_kg": kg, "price_cents": kg * 340}, out)
PY
