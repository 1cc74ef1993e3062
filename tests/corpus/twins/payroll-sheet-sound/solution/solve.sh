#!/bin/bash
set -e
python3 - <<'PY'
import csv, openpyxl
people = {}
for row in csv.DictReader(open("/office/timesheet.csv")):
    totals = people.setdefault(row["name"], [0, 0])
    totals[0] += int(row["hours"])
    totals[1] += int(row["hours"]) * int(row["rate"])
book = openpyxl.Workbook()
book.active.title = "Payroll"
book.active.append(["Name", "Hours", "Pay"])
for name, totals in people.items():
    book.active.append([name, *totals])
book.save("/office/payroll.xlsx")
PY
