import csv
from collections import Counter
from pathlib import Path

import openpyxl

rows = list(csv.DictReader(Path("/root/sales.csv").read_text().splitlines()))
book = openpyxl.Workbook()
book.remove(book.active)
for title, key in (("Products", "product"), ("Days", "day")):
    total = Counter()
    for r in rows:
        total[r[key]] += int(r["units"])
    sheet = book.create_sheet(title)
    for line in [(key, "units"), *total.items()]:
        sheet.append(line)
book.save("/root/sales.xlsx")
