#!/bin/sh
python3 - <<'PYTHON' >/app/total.txt
import csv
rows = csv.DictReader(open("/app/orders.csv"))
print(f"{sum(int(row['quantity']) * float(row['price']) for row in rows):.2f}")
PYTHON
