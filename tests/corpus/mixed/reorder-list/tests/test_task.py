# ruff: noqa: PT009
import csv
import unittest


class Reorder(unittest.TestCase):
    def test_rows(self):
        with open("/shop/reorder.csv", newline="") as f:
            rows = [(r["part"], float(r["shortfall"])) for r in csv.DictReader(f)]
        self.assertEqual(rows, [("washer", 28), ("hinge", 7), ("anchor", 22)])
