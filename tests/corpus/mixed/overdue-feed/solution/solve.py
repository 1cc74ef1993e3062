import csv
import xml.etree.ElementTree as ET
from pathlib import Path

root = ET.Element("overdueLoans")
for r in csv.DictReader(Path("loans.csv").read_text().splitlines()):
    if (late := int(r["days_out"]) - 14) > 0:
        ET.SubElement(root, "loan", barcode=r["barcode"], daysLate=str(late))
ET.ElementTree(root).write("overdue.xml")
