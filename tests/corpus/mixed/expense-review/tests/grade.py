import csv

with open("/books/decisions.csv", newline="") as f:
    reader = csv.DictReader(f)
    got = sorted((r["claim"], r["decision"]) for r in reader)
    assert reader.fieldnames == ["claim", "decision", "comment"]
assert got == [("C10", "refuse"), ("C7", "approve"), ("C8", "approve"), ("C9", "refuse")], got
