#!/bin/bash
set -e
cd /app
python3 - <<'PY'
import csv
import openpyxl

w=openpyxl.Workbook(); s=w.active; s.title="Pay"; s.append(["Payroll, week",14])
for r in csv.DictReader(open("shifts.csv")): s.append([r["name"],int(r["hours"])*int(r["rate"])])
w.save("pay.xlsx")
PY
